"""Training the CNN by full-batch gradient descent with Nesterov's momentum."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vector_norm

from oncoflow.models.cnn.network import BIAS_PRIOR_SCALE, Network

_MOST_MOMENTUM = 0.93
_KERNEL_RATE = 0.005
# The filters move slowly, and their gradient is the dearest: they take a longer step every few epochs.
_FILTERS_EVERY = 3


def train_epochs(network: Network, *, penalty: float) -> Iterator[Tensor]:
    """Minimise the cross-entropy without end, giving the scores before each step."""
    heads, targets = network.heads, network.tensor(network.prepared.targets)
    # The loss curves with p(1 - p), which is the smaller the more classes share the probability.
    curvature = 0.7 / max(len(heads), 2) * _curvature(network) + penalty
    momentum = min(1 - 2 / ((curvature / penalty) ** 0.5 + 1), _MOST_MOMENTUM)
    # A single logit stands for two heads of opposite sign, and moves as far as both.
    rate = (1 + (len(heads) == 1)) / curvature
    decay = torch.full_like(heads[0], penalty / curvature)
    decay[-1] = 0
    velocity, filter_descent = torch.zeros_like(heads), _FilterDescent(network.filters)
    least = np.inf
    for epoch in count():
        scores = network.scores()
        yield scores
        residuals = (scores.sigmoid() if len(heads) == 1 else scores.softmax(dim=0)).sub_(targets)
        gradient = network.weights * residuals
        # That curvature is a guess, and the filters move. Steps are halved if the heads start to oscillate.
        error = residuals.mul_(gradient).sum().item() + 1
        if error > 2 * least:
            rate, decay, least = rate / 2, decay / 2, error
        least = min(least, error)

        gradient, bias_gradient = network.uncentre(gradient)
        step = network.head_gradient(gradient, bias_gradient).mul_(rate).addcmul_(heads, decay)
        if epoch % _FILTERS_EVERY == _FILTERS_EVERY - 1:
            filter_descent.step(network.filter_gradient(gradient), epoch)
            network.convolve()
        torch.add(step, velocity, alpha=momentum, out=velocity)
        heads.sub_(step).sub_(velocity, alpha=momentum)


class _FilterDescent:
    """Every row adds to the filters' gradient, so their steps are normalised, and shrink with time."""

    def __init__(self, filters: Tensor) -> None:
        self._velocity = torch.zeros_like(filters)
        self._kernels = filters[:, :-1]
        self._parts = [(self._kernels, self._velocity[:, :-1]), (filters[:, -1], self._velocity[:, -1])]

    def step(self, gradient: Tensor, epoch: int) -> None:
        self._velocity.lerp_(gradient, 1 - 0.8**_FILTERS_EVERY)
        for part, velocity in self._parts:
            length = _FILTERS_EVERY * _KERNEL_RATE * part.numel() ** 0.5 / (1 + epoch / 10)
            part.sub_(velocity, alpha=length / (vector_norm(velocity).item() + 1e-12))
        # Filters of unit length cannot grow to escape the penalty on the heads.
        self._kernels.div_(vector_norm(self._kernels, dim=1, keepdim=True))


def _curvature(network: Network) -> float:
    """The largest eigenvalue under a squared loss, by power iteration. It sets the step size."""
    roots = network.weights.sqrt()
    direction = network.tensor(np.random.default_rng(0).standard_normal(network.prepared.targets.shape))
    for _ in range(5):
        direction /= vector_norm(direction) + 1e-30
        direction = roots * network.scores(network.head_gradient(*network.uncentre(direction * roots)))
    return max(vector_norm(direction).item(), BIAS_PRIOR_SCALE**2 * network.weights.sum().item())
