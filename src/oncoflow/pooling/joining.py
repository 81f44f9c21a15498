"""Making one cohort of several, on the features that they share and on the scale of the study's own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import pandas as pd

from oncoflow.assays.layer_options import LayerOptions
from oncoflow.cohort import Cohort, Layer
from oncoflow.config.cohorts import OWN
from oncoflow.errors import InputError, counted, some
from oncoflow.pooling.harmonising import Scale, onto_scale
from oncoflow.scoring.overlap import met_before

_FEWEST_SAMPLES = 10


def joined(own: Cohort, others: dict[str, Cohort], layers: Mapping[str, LayerOptions]) -> Cohort:
    """Each cohort is a batch, so that folds can hold it out whole."""
    assayed = [name for name, options in layers.items() if not options.as_it_stands]
    as_read, cohorts = {OWN: own} | others, {OWN: own}
    for name, cohort in others.items():
        repeated = {
            sample: f"in cohort {name}, but the patient is in cohort {other} too"
            for other in cohorts
            for sample in met_before(cohort, as_read[other], assayed)
        }
        cohorts[name] = _apart_from(cohorts, name, cohort, repeated)
    parts = list(cohorts.values())
    sources = pd.concat([pd.Series(name, part.design.samples) for name, part in cohorts.items()]).sort_index()
    facts = {
        key: pd.concat([getattr(part.design, key) for part in parts]).reindex(sources.index)
        for key in ("labels", "patients", "covariates", "targets")
    }
    notices = [notice for part in parts for notice in part.notices]
    pooled = {}
    for name, layer in own.layers.items():
        tables = {key: part.layers[name].values for key, part in cohorts.items() if name in part.layers}
        if name in assayed:
            tables = _harmonised(name, tables, cohorts)
            features = counted(layer.values.shape[1], "feature")
            notices.append(f"Layer {name!r}: the cohorts share {tables[OWN].shape[1]} of its {features}.")
        values = pd.concat([table.reindex(columns=tables[OWN].columns) for table in tables.values()])
        annotation = layer.annotation
        annotation = None if annotation is None else annotation[annotation.index.isin(values.columns)]
        pooled[name] = Layer(values.sort_index().astype(layer.values.dtypes.iloc[0]), annotation)
    return Cohort(
        design=replace(own.design, **facts, cohorts=sources),
        layers=pooled,
        batches=sources.rename("cohort"),
        held_out=reduce(pd.Index.union, [part.held_out for part in parts]),
        gate=reduce(pd.Index.union, [part.gate for part in parts]),
        left_out=dict(sorted(item for part in parts for item in part.left_out.items())),
        notices=notices,
        technical=pd.concat([_technical(part) for part in parts]).reindex(sources.index),
    )


def _technical(cohort: Cohort) -> pd.DataFrame:
    """The cohort has taken the batch's place, and the audit should still see it."""
    return cohort.technical if cohort.batches is None else cohort.technical.assign(batch=cohort.batches)


def _harmonised(
    layer: str, tables: dict[str, pd.DataFrame], cohorts: dict[str, Cohort]
) -> dict[str, pd.DataFrame]:
    shared, learned = tables[OWN].columns, {}
    for name, values in tables.items():
        learned[name] = values.index.intersection(cohorts[name].training)
        if len(learned[name]) < _FEWEST_SAMPLES:
            raise InputError(
                f"Cohort {name!r} has {counted(len(learned[name]), 'training sample')} with layer {layer!r}, "
                f"too few to tell a laboratory from its patients. It needs {_FEWEST_SAMPLES}."
            )
        measured = values.columns[values.loc[learned[name]].notna().any()]
        if shared.intersection(measured).empty:
            raise InputError(
                f"cohorts.{name}: layer {layer!r} shares no feature with the cohorts before it. It has "
                f"{some(measured)}, and they have {some(shared)}. Give the features the same names."
            )
        shared = shared.intersection(measured)
    own = tables[OWN][shared]
    scale = Scale.of(reference := own.loc[learned[OWN]])
    return {
        name: own if name == OWN else onto_scale(values[shared], learned[name], reference, scale)
        for name, values in tables.items()
    }


def _apart_from(earlier: dict[str, Cohort], name: str, cohort: Cohort, repeated: dict[str, str]) -> Cohort:
    """Without the `repeated` samples, and under ids that no earlier cohort uses."""
    design = cohort.design.of(cohort.design.samples.difference(list(repeated)))
    if design.samples.empty:
        raise InputError(
            f"cohorts.{name}: all its patients are in another cohort already. Check its files; if the "
            "laboratories only number their patients alike, give this one's other ids."
        )
    taken = {id_ for part in earlier.values() for id_ in [*part.design.samples, *part.design.patients]}
    prefix = "" if taken.isdisjoint([*design.samples, *design.patients]) else f"{name}:"

    def kept(table: Any) -> Any:
        return table[table.index.isin(design.samples)].rename(index=lambda sample: prefix + sample)

    parts = {key: kept(getattr(design, key)) for key in ("labels", "covariates", "targets")}
    return replace(
        cohort,
        design=replace(design, **parts, patients=prefix + kept(design.patients)),
        layers={key: replace(layer, values=kept(layer.values)) for key, layer in cohort.layers.items()},
        batches=None if cohort.batches is None else kept(cohort.batches),
        technical=kept(cohort.technical),
        held_out=prefix + cohort.held_out.intersection(design.samples),
        gate=prefix + cohort.gate.intersection(design.samples),
        left_out={f"{name}:{sample}": why for sample, why in (cohort.left_out | repeated).items()},
    )
