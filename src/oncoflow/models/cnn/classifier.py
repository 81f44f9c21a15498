"""A convolutional network for tables of miRNAs by isoform types, alone and in a tree of binary networks."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oncoflow.errors import InputError
from oncoflow.models.classifier import Classifier, generator, graded_softmax, shares
from oncoflow.models.cnn.heads import pair_heads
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
    from oncoflow.models.cnn.network import Network, Trained

# Some labels are wrong in any cohort. Allowing for that stops them from dominating a log loss.
_LABEL_NOISE = 0.005
_STOPPING_FOLDS = 5
_FIRST_CHECK, _CHECK_EVERY = 10, 5
_STEPS: dict[str, list[Any]] = {
    "kernel_rows": [1, 3],
    "conv_share": [0.05, 0.5],
    "penalty": [0.02, 0.05, 0.2],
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
        The share of the answer that comes from least-squares heads, one for each pair of classes, which
        are solved after training. The softmax head that trains the filters gives the rest.
    penalty
        The L2 penalty, against a loss summed over samples.
    max_epochs, patience
        How long to train. With a `patience`, training stops when a fifth of the patients, held out, has not
        scored better for that many epochs. The network is then trained that long on all of them.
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
    conv_share: Annotated[float, SHARE] = 0.05
    pairwise: Annotated[float, SHARE | one_of(0)] = 0.5
    penalty: Annotated[float, POSITIVE] = 0.05
    max_epochs: Annotated[int, COUNT] = 80
    patience: Annotated[int | None, COUNT | UNSET] = None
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

        def train(device: str) -> Trained:
            def network_for(training: np.ndarray) -> Network:
                prepared = prepare_table(table, codes, training, max_rows=self.max_rows)
                return Network(prepared, kernels, self.conv_share, device)

            self.n_epochs_ = self.max_epochs
            if self._can_stop_after(_FIRST_CHECK) and held_out.any():
                self.n_epochs_ = self._stopping_epoch(network_for(~held_out), codes, held_out)
            network = network_for(everyone)
            next(islice(train_epochs(network, penalty=self.penalty), self.n_epochs_, None))
            return network.trained()

        self.weights_ = self._plain_weights(on_device(self.device, train), codes)
        # A contrast is credited to its own cell.
        by_row = self._attributions(table, codes)
        by_cell = by_row.reshape(len(self.classes_), -1, values.shape[1]).sum(axis=1)
        self.attributions_ = by_cell[:, np.argsort(self.cells_.ravel())]
        self.feature_importances_ = shares(self.attributions_.mean(axis=0).clip(0))

    def _plain_weights(self, network: Trained, codes: np.ndarray) -> dict[str, np.ndarray]:
        """Arrays that act on the centred table, with a head for each class and then one for each pair."""
        prepared, filters, maps, softmax = network
        of_pairs = pair_heads(prepared, maps, codes, conv_share=self.conv_share, penalty=self.penalty)
        # Two classes share one softmax head, which gives the logit of the second.
        to_classes = np.eye(len(self.classes_)) if len(self.classes_) > 2 else np.array([[-0.5], [0.5]])
        slopes = np.vstack([to_classes @ softmax.slopes, of_pairs.slopes])
        return {
            "skip": slopes[:, : prepared.centre.size] / prepared.spread.ravel(),
            "kernels": filters[:, :-1].reshape(len(filters), prepared.centre.shape[1], -1),
            "kernel_bias": filters[:, -1].copy(),
            "readout": slopes[:, prepared.centre.size :].copy(),
            "offsets": np.concatenate([to_classes @ softmax.offsets, of_pairs.offsets]),
            "centre": prepared.centre,
            "rows": prepared.rows,
            "row_scale": prepared.row_scales / prepared.spread[prepared.rows],
        }

    def _attributions(self, table: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Classes x rows x columns: input times gradient of a class's margin, averaged over its samples."""
        weights, margins = self.weights_, self._margins().T
        averaging = class_weights(codes, np.ones(len(codes), dtype=bool)).T
        table = table - weights["centre"][..., None]
        means = np.moveaxis(table @ averaging, 2, 0)
        by_cell = (margins @ weights["skip"]).reshape(means.shape) * means
        windows, maps = self._convolved(table)
        of_maps = (margins @ weights["readout"])[codes].T.reshape(maps.shape) * (maps > 0)
        for shift in range(windows.shape[3]):
            of_strip = np.einsum("kc,kps->pcs", weights["kernels"][..., shift], of_maps)
            rows = weights["rows"][shift : shift + len(windows)]
            by_cell[:, rows] += np.moveaxis((of_strip * windows[..., shift]) @ averaging, 2, 0)
        return by_cell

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
            loss = weights @ ((graded_softmax(scores.cpu().numpy().T[held_out]) - truth) ** 2).sum(axis=1)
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
        maps = self._convolved(table)[1].reshape(-1, len(values))
        scores = weights["skip"] @ table.reshape(-1, len(values)) + weights["readout"] @ maps
        return self._combined(scores.T + weights["offsets"])

    def _convolved(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A centred table's windows, positions x columns x samples x height, and its feature maps."""
        weights = self.weights_
        strip = table[weights["rows"]] * weights["row_scale"][..., None]
        windows = sliding_window_view(strip, weights["kernels"].shape[2], axis=0)
        maps = np.tensordot(weights["kernels"], windows, axes=([1, 2], [1, 3]))
        return windows, (maps + weights["kernel_bias"][:, None, None]).clip(0)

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
    description="a class-balanced convolutional network with a linear skip path",
    search=grid(**_STEPS),
    trials=4,
    margin=1.0,
    panels=cnn_panels,
    marker_columns=cnn_marker_columns,
)

CNN_TREE = Model(
    build=lambda seed: ClassifierTree(IsomirCNN(pairwise=0.8), joint=0.5, absent="skip", random_state=seed),
    description="a tree of binary convolutional networks, with probabilities multiplied down the tree and "
    "the nodes calibrated together",
    search=grid(**{f"estimator__{name}": steps for name, steps in _STEPS.items()}),
    trials=4,
    margin=1.0,
    panels=tree_panels,
    marker_columns=tree_marker_columns,
)
