"""Training the CNN by full-batch gradient descent with Nesterov's momentum."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vector_norm

from oncoflow.models.cnn.network import BIAS_PRIOR_SCALE, Network

# A least-squares head needs this many times a softmax head's penalty, as its loss curves more.
_PAIR_PENALTY = 8.0
_KERNEL_RATE = 0.005
# The filters move slowly, and their gradient is the dearest: they take a longer step every few epochs.
_FILTERS_EVERY = 3


def train_epochs(network: Network, *, penalty: float) -> Iterator[Tensor]:
    """Train without end, giving the scores before each step.

    Class heads minimise cross-entropy, and pair heads the squared distance from +1 and -1.
    """
    prepared, heads = network.prepared, network.heads
    targets, classes = network.tensor(prepared.targets), prepared.class_heads
    is_pair = network.tensor(np.arange(len(heads)) >= classes)[:, None]
    penalties = penalty * (1 + (_PAIR_PENALTY - 1) * is_pair)
    curvature = _curvature(network) * (0.35 + 0.85 * is_pair) + penalties
    momentum = (1 - 2 / ((curvature / penalties).sqrt() + 1)).clamp(max=0.93)
    # A single logit stands for two heads of opposite sign, and moves as far as both.
    rate = (1 + (classes == 1) * (1 - is_pair)) / curvature
    decay = (penalties / curvature).repeat(1, heads.shape[1])
    decay[:, -1] = 0
    velocity, filter_descent = torch.zeros_like(heads), _FilterDescent(network.filters)
    least = np.full(len(heads), np.inf)
    for epoch in count():
        scores = network.scores()
        yield scores
        logits = scores[:classes]
        logits.sigmoid_() if classes == 1 else logits.copy_(logits.softmax(dim=0))
        residuals = scores.sub_(targets)
        gradient = network.weights * residuals
        # The filters move under the heads. A head that starts to oscillate takes shorter steps from then on.
        errors = residuals.mul_(gradient).sum(dim=1).cpu().numpy() + 1
        if (oscillating := errors > 2 * least).any():
            shortening = network.tensor(1 / (1 + oscillating))[:, None]
            rate, decay, least = rate * shortening, decay * shortening, np.where(oscillating, errors, least)
        least = np.minimum(least, errors)

        gradient, bias_gradient = network.uncentre(gradient)
        step = network.head_gradient(gradient, bias_gradient).mul_(rate).addcmul_(heads, decay)
        if epoch % _FILTERS_EVERY == _FILTERS_EVERY - 1:
            filter_descent.step(network.filter_gradient(gradient), epoch)
            network.convolve()
        torch.addcmul(step, velocity, momentum, out=velocity)
        heads.sub_(step).addcmul_(velocity, momentum, value=-1)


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


def _curvature(network: Network) -> Tensor:
    """Each head's largest eigenvalue under a squared loss, by power iteration. It sets the step size."""
    roots = network.weights.sqrt()
    direction = network.tensor(np.random.default_rng(0).standard_normal(roots.shape))
    for _ in range(5):
        direction /= vector_norm(direction, dim=1, keepdim=True) + 1e-30
        direction = roots * network.scores(network.head_gradient(*network.uncentre(direction * roots)))
    least = BIAS_PRIOR_SCALE**2 * network.weights.sum(dim=1, keepdim=True)
    return torch.maximum(vector_norm(direction, dim=1, keepdim=True), least)
