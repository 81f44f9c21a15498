"""The CNN in torch: its forward pass, its gradients, and what is kept of it after training.

On tables of this size autograd and torch.optim would slow a whole study by about a third, so the gradients
are written out. The tests hold them to autograd's.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from oncoflow.errors import InputError
from oncoflow.models.cnn.heads import Heads, Span
from oncoflow.models.cnn.preparation import PreparedTable
from oncoflow.notices import notify

BIAS_PRIOR_SCALE = 0.3


class Trained(NamedTuple):
    """What is kept of a network, off its device. `maps` is channels x positions x samples."""

    prepared: PreparedTable
    filters: np.ndarray
    maps: np.ndarray
    softmax: Heads


def on_device(name: str, train: Callable[[str], Trained]) -> Trained:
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

    Scores are heads x samples. They are centred on the training samples, as in batch normalisation, which
    keeps gradient descent well conditioned.

    Attributes
    ----------
    filters
        Channels x (a window's cells, then the bias).
    heads
        Heads x (the skip path's inputs, the feature maps, then the bias). Pooling is linear, so it is
        folded into the weights of the maps.
    """

    def __init__(self, prepared: PreparedTable, kernels: np.ndarray, conv_share: float, device: str) -> None:
        self.prepared, self.device = prepared, device
        channels, columns, self.height = kernels.shape
        samples, positions = len(prepared.weights), len(prepared.rows) - self.height + 1
        self.weights = self.tensor(prepared.weights)
        self.averaging = self.weights / self.weights.sum()
        self.filters = self.tensor(np.hstack([kernels.reshape(channels, -1), np.zeros((channels, 1))]))

        # Every epoch sees the same input, so its windows are cut once, and the convolution is one product.
        strip = self.tensor(
            prepared.standard[prepared.rows] * prepared.row_scales[..., None].astype(np.float32)
        )
        self._windows = strip.new_ones(self.filters.shape[1], positions * samples)
        cut = strip.unfold(0, self.height, 1).permute(1, 3, 0, 2)
        self._windows[:-1].view(columns, self.height, positions, samples).copy_(cut)

        self._skip = Span(prepared.standard.reshape(-1, samples), prepared.prior_scales)
        width = len(self._skip.inputs)
        self._convolved = slice(width, -1)
        self._inputs = strip.new_empty(width + channels * positions + 1, samples)
        self._inputs[:width], self._inputs[-1] = self.tensor(self._skip.inputs), 0
        self._maps = self._inputs[self._convolved].view(channels, -1)
        self.heads = strip.new_zeros(len(prepared.targets), len(self._inputs))
        self._readout, self._bias = self.heads[:, self._convolved], self.heads[:, -1:]
        self._gradient = torch.empty_like(self.heads)
        self._readout_gradient = self._gradient[:, self._convolved].view(-1, channels, positions)
        self._bias_gradient = self._gradient[:, -1:]
        self.convolve()

        maps = self._maps.view(channels, positions, samples)
        self._priors = torch.full_like(self.heads[0], conv_share / 2 / self._variance(maps))
        self._priors[:width], self._priors[-1] = 1 - conv_share, BIAS_PRIOR_SCALE**2
        self._pooled_prior = conv_share / 2 / self._variance(maps.sum(dim=1))

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32)).to(self.device)

    def convolve(self) -> None:
        """Bring the feature maps up to date with the filters."""
        torch.mm(self.filters, self._windows, out=self._maps).relu_()

    def scores(self, heads: Tensor | None = None) -> Tensor:
        """Under the network's own heads, or under others, whose bias is ignored."""
        scores = torch.mm(self.heads if heads is None else heads, self._inputs)
        scores.sub_((scores @ self.averaging)[:, None])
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
        of_maps = torch.mm(self._readout.T, gradient).view_as(self._maps)
        return torch.mm(torch.ops.aten.threshold_backward.default(of_maps, self._maps, 0), self._windows.T)

    def trained(self) -> Trained:
        heads, means = _array(self.heads), _array(self.heads @ self._inputs @ self.averaging)
        skip = self._skip.slopes(heads[:, : self._convolved.start])
        softmax = Heads(np.hstack([skip, heads[:, self._convolved]]), heads[:, -1] - means)
        maps = self._maps.view(len(self.filters), -1, len(self.weights)).cpu().numpy()
        return Trained(self.prepared, _array(self.filters), maps, softmax)

    def _variance(self, values: Tensor) -> float:
        """Over the training samples, summed over all else. Infinite where nothing varies."""
        seen = (self.weights > 0).float()
        values, mean = values.flatten(end_dim=-2), seen / seen.sum()
        variance = float((values.square() @ mean - (values @ mean).square()).sum())
        return variance if variance > 1e-6 else np.inf


def _array(values: Tensor) -> np.ndarray:
    return values.cpu().numpy().astype(float)
