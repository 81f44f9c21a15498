"""Looking at a study without training a pipeline: its audit, and its differential tables."""

from pathlib import Path

import pandas as pd

from oncoflow.assays import assay_of
from oncoflow.audit.findings import Finding
from oncoflow.audit.study import audit_study
from oncoflow.cohort import Cohort
from oncoflow.config.study import Study
from oncoflow.engine.markers import layer_findings
from oncoflow.engine.training import study_folds
from oncoflow.pipeline.plan import input_files
from oncoflow.pipeline.preselection import preselection
from oncoflow.pipeline.workspace import Workspace
from oncoflow.pooling.reading import read_study, read_validation
from oncoflow.tables.files.writing import write_tables


def check_study(workspace: Workspace, name: str) -> tuple[Cohort, list[Finding]]:
    """Raises for whatever would stop a run before training."""
    study, cohort, seed = _read(workspace, name)
    read_validation(study, cohort)
    folds, earlier = study_folds(study, cohort, seed), preselection(workspace, study, cohort)
    return cohort, audit_study(study, cohort, folds, seed=seed, further=earlier)


def corner(values: pd.DataFrame) -> list[str]:
    """The first samples and features as lines of text, by which a user sees that a file was read aright."""
    shown = (
        values.iloc[:3, :4]
        .rename_axis(None)
        .rename(columns=lambda name: name if len(name) < 25 else f"{name[:21]}...")
    )
    return shown.to_string(float_format="{:.6g}".format, na_rep="NA").splitlines()


def write_markers(workspace: Workspace, name: str) -> tuple[list[Path], list[str]]:
    """Each layer's tables from all training samples. Gives the files written, and the readers' notices."""
    study, cohort, seed = _read(workspace, name)
    written = []
    for layer_name, options in study.within(workspace.root).layers.items():
        assay, layer = assay_of(options.kind), cohort.training_layer(layer_name)
        featurizer = assay.featurizer(options, options.default_views(), seed)
        featurizer.fit(layer.values, cohort.design.of(layer.values.index), layer.annotation)
        found = layer_findings(layer_name, study, cohort, final=featurizer, outer=[], by_view={})
        tables = assay.tables(found) or {"markers.csv": found.markers}
        written += write_tables(tables, workspace.results(name) / "differential", prefix=f"{layer_name}_")
    return written, cohort.notices


def _read(workspace: Workspace, name: str) -> tuple[Study, Cohort, int]:
    params = workspace.params([name])
    study = params.studies[name]
    input_files(workspace, study)
    return study, read_study(study), params.seed
