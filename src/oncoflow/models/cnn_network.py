"""The CNN in torch, and its training by full-batch gradient descent with Nesterov's momentum."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from oncoflow.errors import InputError
from oncoflow.models.cnn_layout import Layout, pairs

# A least-squares head needs this many times a softmax head's penalty, as its loss curves more.
_PAIR_PENALTY = 8.0
_KERNEL_RATE = 0.005
_BIAS_GATE = 0.3


@contextmanager
def on_device(name: str) -> Iterator[torch.device]:
    """The device to train on, set up so that a seed gives one result however many cores there are."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("IsomirCNN: device is 'cuda', but torch finds no GPU. Use 'auto' or 'cpu'.")
    threads, deterministic = torch.get_num_threads(), torch.backends.cudnn.deterministic
    torch.set_num_threads(1)
    torch.backends.cudnn.deterministic = True
    try:
        with torch.enable_grad():
            yield torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.deterministic = deterministic


class Network(nn.Module):
    """Convolution and ReLU, read out by position and pooled, beside a linear path from the whole table.

    Scores are heads x samples. Each head's scores are centred on its training samples, as in batch
    normalisation, which keeps gradient descent well conditioned.
    """

    def __init__(
        self, table: np.ndarray, layout: Layout, kernels: np.ndarray, conv_share: float, device: torch.device
    ) -> None:
        super().__init__()
        self.layout, self.device = layout, device
        standard = (table - layout.centre) / layout.spread
        self.flat = self.tensor(standard.reshape(len(table), -1))
        self.strip = self.tensor((standard[:, layout.rows] * layout.row_gates).transpose(0, 2, 1))
        self.weights = self.tensor(layout.weights)
        self.averaging = self.weights / self.weights.sum(dim=1, keepdim=True)
        self.skip_gates = self.tensor(layout.gates * (1 - conv_share) ** 0.5)

        channels, columns, height = kernels.shape
        # Built without memory, so that torch's global random state is left alone.
        self.convolution = nn.Conv1d(columns, channels, height, device="meta")
        self.convolution.weight = nn.Parameter(self.tensor(kernels))
        self.convolution.bias = nn.Parameter(self.tensor(np.zeros(channels)))
        self.windows = self.strip.unfold(2, height, 1).permute(1, 3, 2, 0).reshape(columns * height, -1)
        with torch.no_grad():
            maps = self.convolution(self.strip).relu()[self.weights[0] > 0]
        self.map_gate = (conv_share / 2 / (float(maps.var(dim=0, correction=0).sum()) or np.inf)) ** 0.5
        pooled_variance = float(maps.sum(dim=2).var(dim=0, correction=0).sum())
        self.pool_gate = (conv_share / 2 / (pooled_variance or np.inf)) ** 0.5

        heads = len(layout.gates)
        self.skip, self.by_position, self.pooled, self.bias = (
            nn.Parameter(torch.zeros(heads, width, dtype=torch.float32, device=device))
            for width in (self.flat.shape[1], maps[0].numel(), channels, 1)
        )

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(self.device)

    def readout(self) -> Tensor:
        """Heads x activations. Pooling is linear, so it is folded into the weights by position."""
        by_position = self.by_position.view(*self.pooled.shape, -1) * self.map_gate
        return (by_position + self.pooled[:, :, None] * self.pool_gate).flatten(1)

    def feature_maps(self) -> Tensor:
        """The convolution, as (channels x positions) x samples.

        Every epoch sees the same input, so its windows are cut once, which halves the convolution's cost.
        """
        kernels, bias = self.convolution.weight.flatten(1), self.convolution.bias[:, None]
        return torch.addmm(bias, kernels, self.windows).relu_().view(-1, len(self.flat))

    def uncentred(self, maps: Tensor) -> Tensor:
        return torch.addmm((self.skip * self.skip_gates) @ self.flat.T, self.readout(), maps)

    def offsets(self, uncentred: Tensor) -> Tensor:
        return self.bias * _BIAS_GATE - (uncentred * self.averaging).sum(dim=1, keepdim=True)

    def forward(self) -> Tensor:
        uncentred = self.uncentred(self.feature_maps())
        return uncentred + self.offsets(uncentred)


def descend(network: Network, codes: np.ndarray, *, penalty: float) -> Iterator[np.ndarray]:
    """Train without end, giving samples x heads of scores before each step.

    Class heads minimise cross-entropy, and pair heads the squared distance from +1 and -1.
    """
    n_classes = codes.max() + 1
    first, second = pairs(n_classes)
    members = np.eye(n_classes)[:, codes]
    targets = network.tensor(np.vstack([members, members[first] - members[second]]))
    is_pair = network.tensor(np.arange(len(targets)) >= n_classes)[:, None]
    penalties = penalty * (1 + (_PAIR_PENALTY - 1) * is_pair)
    curvature = _curvature(network) * (0.35 + 0.85 * is_pair) + penalties
    momentum = (1 - 2 / ((curvature / penalties).sqrt() + 1)).clamp(max=0.93)
    least = torch.full_like(curvature, torch.inf)
    heads = [network.skip, network.by_position, network.pooled, network.bias]
    filters = [network.convolution.weight, network.convolution.bias]
    velocities = [torch.zeros_like(part) for part in heads + filters]
    for epoch in range(2**31):
        scores = network()
        values = scores.detach()
        yield values.T.cpu().numpy()
        fitted = torch.cat([values[:n_classes].softmax(dim=0), values[n_classes:]])
        residuals = fitted - targets
        pulls = network.weights * residuals
        gradients = torch.autograd.grad(scores, heads + filters, pulls)
        # The filters move under the heads. A head that starts to swing takes shorter steps from then on.
        errors = (pulls * residuals).sum(dim=1, keepdim=True) + 1
        swinging = errors > 2 * least
        curvature = curvature * (1 + swinging)
        least = torch.where(swinging, errors, torch.minimum(least, errors))
        with torch.no_grad():
            for part, gradient, velocity in zip(heads + filters, gradients, velocities, strict=True):
                if any(part is shared for shared in filters):
                    # Every row pulls on the filters, so their steps are normalised, and shrink with time.
                    velocity.lerp_(gradient, 0.2)
                    rate = _KERNEL_RATE * part.numel() ** 0.5 / (1 + epoch / 10)
                    part.addcdiv_(velocity, velocity.norm() + 1e-12, value=-rate)
                else:
                    step = (
                        gradient if part is network.bias else gradient.addcmul(part, penalties)
                    ) / curvature
                    velocity.mul_(momentum).add_(step)
                    part.sub_(step.addcmul_(velocity, momentum))
            # Filters of unit length cannot grow to escape the penalty on the heads.
            filters[0].div_(filters[0].norm(dim=(1, 2), keepdim=True))


def _curvature(network: Network) -> Tensor:
    """Each head's largest eigenvalue under a squared loss, by power iteration. It sets the step size."""
    heads = [network.skip, network.by_position, network.pooled]
    scores, roots = network(), network.weights.sqrt()
    direction = network.tensor(np.random.default_rng(0).standard_normal(scores.shape))
    for _ in range(5):
        direction = direction / (direction.norm(dim=1, keepdim=True) + 1e-30)
        pulls = torch.autograd.grad(scores, heads, direction * roots, retain_graph=True)
        direction = (
            roots
            * torch.func.functional_call(
                network, dict(zip(["skip", "by_position", "pooled"], pulls, strict=True))
            ).detach()
        )
    least = _BIAS_GATE**2 * network.weights.sum(dim=1, keepdim=True)
    return torch.maximum(direction.norm(dim=1, keepdim=True), least)


def plain_weights(network: Network) -> dict[str, np.ndarray]:
    """The trained network as float64 arrays that act on the centred table."""
    layout = network.layout
    with torch.no_grad():
        parts = {
            "skip": network.skip * network.skip_gates,
            "kernels": network.convolution.weight,
            "kernel_bias": network.convolution.bias,
            "readout": network.readout(),
            "offsets": network.offsets(network.uncentred(network.feature_maps()))[:, 0],
        }
        weights = {name: part.detach().cpu().numpy().astype(float) for name, part in parts.items()}
    return weights | {
        "skip": weights["skip"] / layout.spread.ravel(),
        "centre": layout.centre,
        "rows": layout.rows,
        "row_scale": layout.row_gates / layout.spread[layout.rows],
    }


def attributions(network: Network, codes: np.ndarray, pairwise: float) -> np.ndarray:
    """Classes x cells: input times gradient of a class's margin over the others, on its own samples."""
    n_classes = codes.max() + 1
    first, second = pairs(n_classes)
    members = np.eye(n_classes)[:, codes]
    margins = [(1 - pairwise) * (n_classes * members - 1), 4 * pairwise * (members[first] - members[second])]
    inputs = [network.flat.requires_grad_(), network.strip.requires_grad_()]
    scores = network.uncentred(network.convolution(network.strip).relu().flatten(1).T)
    gradients = torch.autograd.grad(scores, inputs, network.tensor(np.vstack(margins)))
    averaging = network.tensor(members / members.sum(axis=1, keepdims=True))
    linear, convolved = (
        (averaging @ (part.detach() * gradient).flatten(1)).cpu().numpy().astype(float)
        for part, gradient in zip(inputs, gradients, strict=True)
    )
    cells = linear.reshape(n_classes, *network.layout.centre.shape)
    cells[:, network.layout.rows] += convolved.reshape(n_classes, cells.shape[2], -1).transpose(0, 2, 1)
    return cells.reshape(n_classes, -1)
