"""Which markers the final fit uses, and how steadily the folds chose them."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer, LayerFindings
from oncoflow.cohort import Cohort
from oncoflow.config.study import Study
from oncoflow.storage import stored

_LEADING = ["layer", "marker", "name", "effect", "q_value", "selection_frequency"]


@stored("fold_markers")
class FoldMarkers(NamedTuple):
    """The markers that one fold called in each view, and the views in which none was significant."""

    called: dict[str, pd.Index]
    fallback: list[str]

    @classmethod
    def of(cls, featurizer: Featurizer) -> Self:
        called = featurizer.markers_[featurizer.markers_["selected"]].groupby("view")["marker"]
        return cls({view: pd.Index(markers) for view, markers in called}, featurizer.fallback_)


def importance_table(final: pd.Series, outer: list[pd.Series | None]) -> pd.DataFrame:
    """A model's `importance` of each feature, and the share of folds that put it in their top tenth."""
    leaders = [
        fold.nlargest(max(len(fold) // 10, 1)).loc[lambda top: top > 0].index
        for fold in outer
        if fold is not None
    ]
    return pd.DataFrame({"importance": final, "importance_frequency": _share_among(final.index, leaders)})


def layer_findings(
    name: str,
    study: Study,
    cohort: Cohort,
    *,
    final: Featurizer,
    outer: list[FoldMarkers],
    by_view: dict[str, pd.DataFrame],
) -> LayerFindings:
    """The final fit's markers, with their stability over the `outer` fits and what models add `by_view`."""
    views = []
    for view, markers in final.markers_.groupby("view", sort=False):
        called = [fold.called.get(view, pd.Index([])) for fold in outer]
        frequency = _share_among(pd.Index(markers["marker"]), called)
        blank = pd.DataFrame(columns=["importance", "importance_frequency"], dtype=float)
        views.append(
            markers.assign(selection_frequency=frequency).join(by_view.get(view, blank), on="marker")
        )
    empty = final.markers_.assign(selection_frequency=np.nan, importance=np.nan, importance_frequency=np.nan)
    layer = cohort.training_layer(name)
    return LayerFindings(
        name=name,
        options=study.layers[name],
        layer=layer,
        design=cohort.design.of(layer.values.index),
        featurizer=final,
        markers=pd.concat(views, ignore_index=True) if views else empty,
        others=[(study.layers[other], cohort.layers[other]) for other in cohort.layers if other != name],
    )


def marker_table(layers: list[LayerFindings]) -> pd.DataFrame:
    """markers.csv: the steadiest first, and among those the most significant."""
    tables = [found.markers.assign(layer=found.name) for found in layers]
    table = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    table = table.sort_values(
        ["selection_frequency", "q_value", "importance"], ascending=[False, True, False], kind="stable"
    )
    return table[[*_LEADING, *table.columns.drop(_LEADING)]].reset_index(drop=True)


def _share_among(names: pd.Index, choices: list[pd.Index]) -> np.ndarray:
    if not choices:
        return np.full(len(names), np.nan)
    return np.mean([names.isin(chosen) for chosen in choices], axis=0)
