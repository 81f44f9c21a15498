"""A convolutional network for tables of miRNAs by isoform types, alone and in a tree of binary networks."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oncoflow.errors import InputError
from oncoflow.models.classifier import Classifier, generator, graded_softmax, shares
from oncoflow.models.cnn.hierarchy import ClassifierTree
from oncoflow.models.cnn.hierarchy_panels import tree_marker_columns, tree_panels
from oncoflow.models.cnn.panels import cnn_marker_columns, cnn_panels
from oncoflow.models.cnn.preparation import (
    class_weights,
    contrast_matrices,
    pairs,
    prepare_table,
    table_cells,
    with_contrasts,
)
from oncoflow.models.contract import Model
from oncoflow.models.parameters import (
    COUNT,
    POSITIVE,
    SHARE,
    UNSET,
    grid,
    one_of,
    with_parameters,
)
from oncoflow.models.resampling import dealt_folds
from oncoflow.storage import stored

if TYPE_CHECKING:
    from oncoflow.models.cnn.network import Network

# Some labels are wrong in any cohort. Allowing for that stops them from dominating a log loss.
_LABEL_NOISE = 0.005
_STOPPING_FOLDS = 5
_FIRST_CHECK, _CHECK_EVERY = 10, 5
_STEPS: dict[str, list[Any]] = {
    "channels": [4, 8],
    "kernel_rows": [2, 3, 5],
    "conv_share": [0.03, 0.1, 0.5],
    "penalty": [0.02, 0.05, 0.12],
}


@stored("isomir_cnn")
@with_parameters
class IsomirCNN(Classifier):
    """A class-balanced convolutional network with a linear skip path, trained in torch.

    Columns named `miRNA|type` that fill a grid are taken as a table, and any other input as a table of
    one column. A filter spans all the types of `kernel_rows` miRNAs that are neighbours by correlation.

    Parameters
    ----------
    channels, kernel_rows
        The number of filters, and their height.
    max_rows
        How many rows are convolved: the most relevant. The skip path sees all.
    conv_share
        The convolution's share of the prior variance. The skip path has the rest.
    pairwise
        The share of the answer that comes from least-squares heads, one for each pair of classes.
        A softmax head gives the rest.
    penalty
        The L2 penalty, against a loss summed over samples.
    max_epochs, patience
        Training stops when a fifth of the patients, held out, has not scored better for `patience`
        epochs. The network is then trained that long on all of them. `patience=None` holds none out.
    device
        "auto" takes a GPU where there is one. If the GPU fails, the CPU takes over. Prediction needs
        neither a GPU nor torch.
    random_state
        Seeds the first filters, and the choice of the patients who are held out.

    Attributes
    ----------
    n_epochs_
        How long the network was trained.
    attributions_
        Classes x features: how much each feature raises a class's margin, on that class's samples.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = IsomirCNN(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9, model.attributions_.shape
    (True, (3, 4))
    """

    channels: Annotated[int, COUNT] = 4
    kernel_rows: Annotated[int, COUNT] = 3
    max_rows: Annotated[int, COUNT] = 96
    conv_share: Annotated[float, SHARE] = 0.1
    pairwise: Annotated[float, SHARE | one_of(0)] = 0.5
    penalty: Annotated[float, POSITIVE] = 0.05
    max_epochs: Annotated[int, COUNT] = 80
    patience: Annotated[int | None, COUNT | UNSET] = 30
    device: Annotated[str, one_of("auto", "cpu", "cuda")] = "auto"
    random_state: Any = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        try:
            from oncoflow.models.cnn.network import Network, on_device
            from oncoflow.models.cnn.training import train_epochs
        except ImportError as error:
            raise InputError(
                f"The models cnn and cnn_tree are trained with torch, which cannot be imported ({error}). "
                "Install it with `pip install torch`, or choose other models."
            ) from error

        rng, everyone = generator(self.random_state), np.ones(len(codes), dtype=bool)
        self.cells_ = table_cells(getattr(self, "feature_names_in_", None), values.shape[1])
        table = values.T[self.cells_]
        self.contrasts_ = contrast_matrices(table) if table.shape[1] > 1 else None
        table = with_contrasts(table, self.contrasts_)
        height = min(self.kernel_rows, self.max_rows, len(table))
        kernels = _initial_kernels(rng, (self.channels, table.shape[1], height))
        held_out = _stopping_samples(rng, codes, patients)

        def train(device: str) -> np.ndarray:
            def network_for(training: np.ndarray) -> Network:
                prepared = prepare_table(table, codes, training, max_rows=self.max_rows)
                return Network(prepared, kernels, self.conv_share, device)

            self.n_epochs_ = self.max_epochs
            if self._can_stop_after(_FIRST_CHECK) and held_out.any():
                self.n_epochs_ = self._stopping_epoch(network_for(~held_out), codes, held_out)
            network = network_for(everyone)
            next(islice(train_epochs(network, penalty=self.penalty), self.n_epochs_, None))
            self.weights_ = network.plain_weights()
            margins = network.prepared.head_expansion.T @ self._margins()
            return network.attributions(margins, class_weights(codes, everyone))

        by_cell = on_device(self.device, train)
        # A contrast is credited to its own cell.
        by_cell = by_cell.reshape(len(self.classes_), -1, values.shape[1]).sum(axis=1)
        self.attributions_ = by_cell[:, np.argsort(self.cells_.ravel())]
        self.feature_importances_ = shares(self.attributions_.mean(axis=0).clip(0))

    def _can_stop_after(self, best_epoch: int) -> bool:
        """Whether patience could still run out before the last check."""
        last_check = (self.max_epochs - 1) // _CHECK_EVERY * _CHECK_EVERY
        return self.patience is not None and best_epoch + self.patience <= last_check

    def _stopping_epoch(self, network: Network, codes: np.ndarray, held_out: np.ndarray) -> int:
        """Where the balanced Brier score stops falling. Unlike a log loss, it shrugs off a wrong label."""
        from oncoflow.models.cnn.training import train_epochs

        weights = class_weights(codes, held_out).sum(axis=0)[held_out]
        truth = np.eye(len(self.classes_))[codes[held_out]]
        epochs = enumerate(train_epochs(network, penalty=self.penalty))
        least, best = np.inf, 0
        for epoch, scores in islice(epochs, _FIRST_CHECK, self.max_epochs, _CHECK_EVERY):
            loss = weights @ ((self._combined(network.by_sample(scores)[held_out]) - truth) ** 2).sum(axis=1)
            if loss < 0.999 * least:
                least, best = loss, epoch
            elif epoch - best >= (self.patience or 0):
                return epoch
            if not self._can_stop_after(best):
                break
        return self.max_epochs

    def _margins(self) -> np.ndarray:
        """Heads x classes: what each head adds to a class's margin over the others."""
        members = np.eye(len(self.classes_))
        first, second = pairs(len(members))
        of_pairs = 4 * self.pairwise * (members[first] - members[second])
        return np.vstack([(1 - self.pairwise) * (len(members) * members - 1), of_pairs])

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        weights = self.weights_
        table = with_contrasts(values.T[self.cells_], self.contrasts_) - weights["centre"][..., None]
        strip = table[weights["rows"]] * weights["row_scale"][..., None]
        windows = sliding_window_view(strip, weights["kernels"].shape[2], axis=0)
        maps = np.tensordot(weights["kernels"], windows, axes=([1, 2], [1, 3]))
        activations = (maps + weights["kernel_bias"][:, None, None]).clip(0).reshape(-1, len(values))
        scores = weights["skip"] @ table.reshape(-1, len(values)) + weights["readout"] @ activations
        return self._combined(scores.T + weights["offsets"])

    def _combined(self, scores: np.ndarray) -> np.ndarray:
        """Probabilities from samples x heads. Pairs are coupled by p_i = 1 / sum_j (odds of j over i)."""
        n_classes = len(self.classes_)
        first, second = pairs(n_classes)
        against = np.zeros((len(scores), n_classes, n_classes))
        against[:, second, first] = 4 * scores[:, n_classes:]
        coupled = -np.logaddexp.reduce(against - against.transpose(0, 2, 1), axis=2)
        logits = (1 - self.pairwise) * scores[:, :n_classes] + self.pairwise * coupled
        return (graded_softmax(logits) + _LABEL_NOISE) / (1 + n_classes * _LABEL_NOISE)


def _initial_kernels(rng: np.random.Generator, shape: tuple[int, int, int]) -> np.ndarray:
    """Filters of unit length, in pairs of opposite sign so that ReLU loses nothing."""
    drawn = rng.normal(0.5, 1, ((shape[0] + 1) // 2, *shape[1:]))
    kernels = np.concatenate([drawn, -drawn])[: shape[0]]
    return kernels / np.linalg.norm(kernels, axis=(1, 2), keepdims=True)


def _stopping_samples(rng: np.random.Generator, codes: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """A fifth of the patients of each class, or none where a class has too few to spare any."""
    sizes, held_out = (
        np.bincount(codes),
        dealt_folds(codes, patients, _STOPPING_FOLDS, rng) == _STOPPING_FOLDS - 1,
    )
    spared = np.bincount(codes[held_out], minlength=len(sizes))
    return held_out & (spared.min() >= 1 and (sizes - spared).min() >= 2)


CNN = Model(
    build=lambda seed: IsomirCNN(random_state=seed),
    description="a class-balanced convolutional network with a linear skip path, stopped early",
    search=grid(**_STEPS),
    trials=8,
    panels=cnn_panels,
    marker_columns=cnn_marker_columns,
)

CNN_TREE = Model(
    build=lambda seed: ClassifierTree(IsomirCNN(), absent="skip", random_state=seed),
    description="a tree of binary convolutional networks, with probabilities multiplied down the tree",
    search=grid(**{f"estimator__{name}": steps for name, steps in _STEPS.items()}),
    trials=4,
    panels=tree_panels,
    marker_columns=tree_marker_columns,
)
