"""The CNN in torch: its forward pass, its gradients, and what is kept of it after training.

On tables of this size autograd and torch.optim would slow a whole study by about a third, so the gradients
are written out. The tests hold them to autograd's.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from oncoflow.errors import InputError
from oncoflow.models.cnn.preparation import PreparedTable
from oncoflow.notices import notify

BIAS_PRIOR_SCALE = 0.3


def on_device(name: str, train: Callable[[str], np.ndarray]) -> np.ndarray:
    """Train on the GPU if it is wanted and works, else on one CPU thread, so that a seed gives one result."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("IsomirCNN: device is 'cuda', but torch finds no GPU. Use 'auto' or 'cpu'.")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            if name != "cpu" and torch.cuda.is_available():
                try:
                    return train("cuda")
                # A GPU that is found may still be full, busy, or too old for this build of torch.
                except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
                    _report_gpu_failure(str(error).partition("\n")[0].partition(". ")[0])
            return train("cpu")
    finally:
        torch.set_num_threads(threads)


@cache
def _report_gpu_failure(reason: str) -> None:
    """Once for each reason, since a study makes hundreds of fits."""
    notify(f"The GPU cannot be used ({reason}), so the CNN is trained on the CPU.")


class Network:
    """Convolution and ReLU, read out by position and pooled, beside a linear path from the whole table.

    Scores are heads x samples. Each head's scores are centred on its training samples, as in batch
    normalisation, which keeps gradient descent well conditioned.

    Attributes
    ----------
    filters
        Channels x (a window's cells, then the bias).
    heads
        Heads x (the table's cells, the feature maps, then the bias). Pooling is linear, so it is folded
        into the weights of the maps.
    """

    def __init__(self, prepared: PreparedTable, kernels: np.ndarray, conv_share: float, device: str) -> None:
        self.prepared, self.device = prepared, device
        channels, columns, self.height = kernels.shape
        samples, cells = prepared.standard.shape[2], prepared.centre.size
        positions = len(prepared.rows) - self.height + 1
        self.weights = self.tensor(prepared.weights)
        self.averaging = self.weights / self.weights.sum(dim=1, keepdim=True)
        self.filters = self.tensor(np.hstack([kernels.reshape(channels, -1), np.zeros((channels, 1))]))

        # Every epoch sees the same input, so its windows are cut once, and the convolution is one product.
        strip = self.tensor(
            prepared.standard[prepared.rows] * prepared.row_scales[..., None].astype(np.float32)
        )
        self._windows = strip.new_ones(self.filters.shape[1], positions * samples)
        cut = strip.unfold(0, self.height, 1).permute(1, 3, 0, 2)
        self._windows[:-1].view(columns, self.height, positions, samples).copy_(cut)

        self._convolved = slice(cells, -1)
        self._inputs = strip.new_empty(cells + channels * positions + 1, samples)
        self._inputs[:cells], self._inputs[-1] = self.tensor(prepared.standard).flatten(end_dim=1), 0
        self._maps = self._inputs[self._convolved].view(channels, -1)
        self.heads = strip.new_zeros(len(self.weights), len(self._inputs))
        self._readout, self._bias = self.heads[:, self._convolved], self.heads[:, -1:]
        self._gradient = torch.empty_like(self.heads)
        self._readout_gradient = self._gradient[:, self._convolved].view(-1, channels, positions)
        self._bias_gradient = self._gradient[:, -1:]
        self.convolve()

        maps = self._maps.view(channels, positions, samples)
        self._priors = torch.full_like(self.heads, conv_share / 2 / self._variance(maps))
        self._priors[:, :cells] = self.tensor(prepared.prior_scales**2 * (1 - conv_share))
        self._priors[:, -1] = BIAS_PRIOR_SCALE**2
        self._pooled_prior = conv_share / 2 / self._variance(maps.sum(dim=1))

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32)).to(self.device)

    def convolve(self) -> None:
        """Bring the feature maps up to date with the filters."""
        torch.mm(self.filters, self._windows, out=self._maps).relu_()

    def scores(self, heads: Tensor | None = None) -> Tensor:
        """Under the network's own heads, or under others, whose bias is ignored."""
        scores = torch.mm(self.heads if heads is None else heads, self._inputs)
        scores.sub_((scores * self.averaging).sum(dim=1, keepdim=True))
        return scores.add_(self._bias) if heads is None else scores

    def uncentre(self, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """A gradient with respect to the scores, as one for the uncentred scores and one for the bias."""
        total = gradient.sum(dim=1, keepdim=True)
        return torch.addcmul(gradient, self.averaging, total, value=-1), total

    def head_gradient(self, gradient: Tensor, bias_gradient: Tensor) -> Tensor:
        """The gradient for `heads`, times their prior covariance. The next call overwrites it."""
        torch.mm(gradient, self._inputs.T, out=self._gradient)
        self._bias_gradient.copy_(bias_gradient)
        pooled = self._readout_gradient.sum(dim=2, keepdim=True)
        self._gradient.mul_(self._priors)
        self._readout_gradient.add_(pooled, alpha=self._pooled_prior)
        return self._gradient

    def filter_gradient(self, gradient: Tensor) -> Tensor:
        return torch.mm(self._map_gradient(gradient), self._windows.T)

    def attributions(self, margins: np.ndarray, averaging: np.ndarray) -> np.ndarray:
        """Groups x rows x columns: input times gradient of `margins` @ scores, averaged over each group.

        `margins` is heads x groups and `averaging` groups x samples. A sample belongs to one group.
        """
        prepared, mean = self.prepared, self.tensor(averaging)
        cells, by_group = prepared.centre.size, self.tensor(margins)
        linear = (by_group.T @ self.heads[:, :cells]) * (mean @ self._inputs[:cells].T)
        table = _array(linear).reshape(len(mean), *prepared.centre.shape)
        by_window = self.filters[:, :-1].T @ self._map_gradient(by_group @ mean)
        by_window = by_window.mul_(self._windows[:-1]).view(-1, mean.shape[1])
        convolved = _array((mean > 0).float() @ by_window.T).reshape(
            len(mean), table.shape[2], self.height, -1
        )
        for shift in range(self.height):
            rows = prepared.rows[shift : shift + convolved.shape[3]]
            table[:, rows] += convolved[:, :, shift].transpose(0, 2, 1)
        return table

    def plain_weights(self) -> dict[str, np.ndarray]:
        """The trained network as float64 arrays that act on the centred table."""
        prepared, filters = self.prepared, _array(self.filters)
        heads = prepared.head_expansion @ _array(self.heads)
        means = ((self.heads @ self._inputs) * self.averaging).sum(dim=1)
        return {
            "skip": heads[:, : prepared.centre.size] / prepared.spread.ravel(),
            "kernels": filters[:, :-1].reshape(len(filters), -1, self.height),
            "kernel_bias": filters[:, -1].copy(),
            "readout": heads[:, self._convolved].copy(),
            "offsets": heads[:, -1] - prepared.head_expansion @ _array(means),
            "centre": prepared.centre,
            "rows": prepared.rows,
            "row_scale": prepared.row_scales / prepared.spread[prepared.rows],
        }

    def by_sample(self, scores: Tensor) -> np.ndarray:
        """Samples x (classes, then pairs)."""
        return (self.prepared.head_expansion @ _array(scores)).T

    def _map_gradient(self, gradient: Tensor) -> Tensor:
        """Back through the readout and the ReLU."""
        of_maps = torch.mm(self._readout.T, gradient).view_as(self._maps)
        return torch.ops.aten.threshold_backward.default(of_maps, self._maps, 0)

    def _variance(self, values: Tensor) -> float:
        """Over the training samples, summed over all else. Infinite where nothing varies."""
        seen = (self.weights[0] > 0).float()
        values, mean = values.flatten(end_dim=-2), seen / seen.sum()
        variance = float((values.square() @ mean - (values @ mean).square()).sum())
        return variance if variance > 1e-6 else np.inf


def _array(values: Tensor) -> np.ndarray:
    return values.cpu().numpy().astype(float)
