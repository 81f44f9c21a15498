"""A trained panel in tables: its formula, and its score at each size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.panel import limits
from oncoflow.audit.findings import Finding
from oncoflow.cohort import Design
from oncoflow.config.panel import PANEL, PanelSettings
from oncoflow.engine.panel.nesting import PanelTraining
from oncoflow.errors import counted, some
from oncoflow.models.panel import panel_model
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.statistics.held_out import by_candidate

LEADING = ["layer", "marker", "role", "weight"]
_DETAILS = [
    *("class", "name", "unit", "offset", "low", "high", "centre", "usual", "threshold"),
    *("effect", "stability", "substitutes"),
]


def formula_table(pipeline: FittedPipeline, markers: pd.DataFrame) -> pd.DataFrame:
    """panel.csv. The weights are read off the pipeline's own results, so they include its calibration.

    With several scores, `weight_CLASS` has each one's weights, and `weight` is the largest in size.
    """
    # Each marker in turn at its upper limit, and then all at their centres.
    steps = np.maximum(limits(markers)[1], 1e-9)
    probes = pd.DataFrame(np.eye(len(markers) + 1, len(markers)) * steps, columns=markers["marker"])
    features = {name: {PANEL: probes.iloc[:, own.index]} for name, own in markers.groupby("layer")}
    results, notes = pipeline.decision.reported(pipeline.view_scores(features, probes.index))
    model = panel_model(pipeline.decision.outcome)
    scores, constants = model.linear_scores(results), model.constants(pipeline.decision)
    weights = (scores[:-1] - scores.iloc[-1]).div(steps * markers["scale"], axis=0)
    weights.loc[len(markers)] = scores.iloc[-1] - markers["centre"] @ weights
    intercept = {"marker": "intercept", "role": "intercept", "threshold": notes.get("threshold", [np.nan])[0]}
    table = pd.concat(
        [markers.assign(role="marker"), pd.DataFrame([intercept | constants])], ignore_index=True
    )
    largest = weights.abs().to_numpy().argmax(axis=1)
    table["weight"], table["class"] = weights.to_numpy()[table.index, largest], weights.columns[largest]
    each = weights.add_prefix("weight_") if weights.shape[1] > 1 else weights[[]]
    readings: dict[str, Any] = {
        name: vars(one.featurizer)["reading"] for name, one in pipeline.layers.items()
    }
    references = [
        {"layer": name, "marker": marker, "role": "reference", "weight": 0.0, "usual": usual}
        for name, reading in readings.items()
        for marker, usual in reading.references.items()
    ]
    *rows, last = table.join(each).to_dict("records")
    table = pd.DataFrame([*rows, *references, last], columns=[*LEADING, *each.columns, *_DETAILS, *constants])
    return table.assign(unit=table["layer"].map({name: one.unit for name, one in readings.items()}))


def size_curve(training: PanelTraining, design: Design, samples: pd.Index) -> pd.DataFrame:
    """`size` and the ranking metric with its interval, on the samples of the leaderboard."""
    metric = design.outcome.metric
    return pd.DataFrame(
        {"size": int(size)} | held_out.of(samples).estimate(metric).columns(metric)
        for (size, _), held_out in by_candidate(training.by_size, design).items()
    ).sort_values("size", ignore_index=True)


def audit_panel(settings: PanelSettings, markers: pd.DataFrame) -> Iterator[Finding]:
    if len(markers) < settings.size:
        message = f"The panel has {counted(len(markers), 'marker')}, since no more features are usable."
        yield Finding("panel_size", "note", message)
    if len(faint := markers["marker"][markers["faint"]]):
        message = (
            f"The panel's markers {some(faint, 10)} differ too little for an assay to be likely to confirm "
            "it. They were required, or nothing better was left; a smaller panel may do as well."
        )
        yield Finding("faint_markers", "note", message)
