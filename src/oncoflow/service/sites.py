"""Another laboratory's files and a registered model: validating it there, and adapting it."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from oncoflow.cohort import Cohort, Design, Layer
from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, counted, some
from oncoflow.files import file_hash, replacing
from oncoflow.ingest.stored import load_cohort
from oncoflow.notices import collect_notices, notify
from oncoflow.outcome import Prevalence
from oncoflow.pipeline.digests import sample_digests
from oncoflow.pipeline.hashing import content_hash
from oncoflow.scoring.labelled import read_labelled
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.scoring.sites import adapt, with_names
from oncoflow.scoring.validation import validate
from oncoflow.service.file_names import printable
from oncoflow.service.predicting import Predictor
from oncoflow.statistics.held_out import TEST_FOLD
from oncoflow.tables.files.streams import require
from oncoflow.tables.files.writing import write_csv
from oncoflow.tables.sheets.sheet import read_sheet
from oncoflow.tracking.registry import recipe_of
from oncoflow.tracking.runs import digests_of, open_run, predictions_of

_HEADER_ENDINGS = {
    "metrics.csv": b",not_called",
    "predictions.csv": b",model_version",
    "report.html": b"html>",
}


@dataclass(frozen=True)
class SiteFiles:
    """A laboratory's layers, its sample sheet, its map of feature names and any GDC sample sheet."""

    layers: dict[str, Path]
    samples: Path | None = None
    names: Path | None = None
    file_sheet: Path | None = None

    def paths(self) -> dict[str, Path]:
        others = {"samples": self.samples, "names": self.names}
        layers = {f"layers.{name}": path for name, path in self.layers.items()}
        return layers | {name: path for name, path in others.items() if path}

    def record(self) -> dict[str, str]:
        record = {f"{name}.path": printable(str(path)) for name, path in self.paths().items()}
        return record | {f"{name}.hash": content_hash(path, file_hash) for name, path in self.paths().items()}


def adapt_version(
    predictor: Predictor, site: str, files: SiteFiles, prevalence: Prevalence = None
) -> list[str]:
    """Register the predictor's model as adapted to the site. Gives what to tell the user."""
    with collect_notices() as notices:
        pipeline, layers, design = _read(predictor, files)
        known = {}
        if design is not None:
            known = {
                "labels": design.labels.astype(object),
                "patients": design.patients,
                "targets": design.targets,
            }
        adapted = adapt(pipeline, layers, prevalence=prevalence, **known)
    assert adapted.site
    shares = dict(zip(adapted.decision.classes, adapted.site.shares, strict=False))
    version = predictor.registry.register_site(
        site,
        predictor.version,
        adapted,
        parameters=files.record() | {"prevalence": prevalence},
        metrics={"samples": adapted.site.samples}
        | {f"share.{name}": share for name, share in shares.items()},
    )
    taken = ", ".join(f"{share:.0%} {name}" for name, share in shares.items())
    return [
        *(f"Note: {notice}" for notice in notices),
        f"Adapted on {counted(adapted.site.samples, 'sample')}{taken and f', taken to be {taken}'}.",
        f"Version {version} is version {predictor.version} adapted to {site}. Use it with --site {site}.",
    ]


def validate_version(
    predictor: Predictor, files: SiteFiles, output: Path, *, unrelated_ids: bool = False
) -> list[str]:
    """Write the report, predictions and metrics, and log them. Gives what to tell the user."""
    from oncoflow.report.validation import validation_page, validation_verdict

    registry = predictor.registry
    _require_free(output)
    candidate, study = registry.origin(registry.version(predictor.version))
    with collect_notices() as notices:
        for notice in predictor.notices:
            notify(notice)
        pipeline, layers, design = _read(predictor, files)
        assert design
        record = predictions_of(registry.store, candidate)
        trained = record["sample"][record["fold"] != TEST_FOLD]
        measured = {
            name: Layer(values) for name, values in layers.items() if pipeline.layers[name].is_assayed
        }
        validation = validate(
            pipeline,
            layers,
            design,
            training=_ingested(predictor),
            copies=_copies(digests_of(registry.store, study), trained, Cohort(design, measured)),
            unrelated_ids=unrelated_ids,
        )
    expected, name = candidate.data.metrics, f"Version {predictor.version} on {files.samples}"
    identity = {key: candidate.data.tags[key] for key in ("model", "feature_set")}
    outline = f"Version {predictor.version}, {' on '.join(identity.values())}, judged on another cohort."
    page, figures = validation_page(
        validation, expected, title=registry.study, outline=outline, notices=notices
    )
    tags = {
        "role": "validation",
        "model_version": str(predictor.version),
        "training_run": predictor.training_run,
        "notices": printable(" ".join(notices))[:5000],
    }
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "report.html").write_bytes(page.encode())
        (folder / "figures").mkdir()
        for stem, svg in figures.items():
            (folder / "figures" / f"{stem}.svg").write_bytes(svg.encode())
        write_csv(validation.predictions.assign(model_version=predictor.version), folder / "predictions.csv")
        write_csv(pd.DataFrame([identity | validation.metrics]), folder / "metrics.csv")
        experiment = registry.store.experiment(f"{registry.study}.validation")
        with open_run(
            registry.store,
            experiment,
            printable(name),
            tags=tags,
            parameters=files.record(),
            metrics=validation.metrics,
        ) as run_id:
            registry.client.log_artifacts(run_id, scratch)
            for file in folder.rglob("*.*"):
                with replacing(output / file.relative_to(folder)) as draft:
                    shutil.copyfile(file, draft)
    return [*(f"Note: {notice}" for notice in notices), *validation_verdict(validation, expected)]


def _require_free(output: Path) -> None:
    """Only an earlier validation may be written over, and none to which the user has added a column."""
    for name, ending in _HEADER_ENDINGS.items():
        if (file := output / name).exists():
            with file.open("rb") as stream:
                is_ours = stream.readline().rstrip().endswith(ending)
            if not (is_ours and (output / "metrics.csv").exists()):
                raise InputError(f"The output would overwrite {file}. Choose another folder.")


def _read(
    predictor: Predictor, files: SiteFiles
) -> tuple[FittedPipeline, dict[str, pd.DataFrame], Design | None]:
    for path in files.paths().values():
        require(path)
    pipeline = with_names(predictor.pipeline, _names(files.names) if files.names else {})
    layers = read_new_samples(
        pipeline, files.layers, study_layers=predictor.study_layers, file_sheet=files.file_sheet
    )
    if files.samples is None:
        return pipeline, layers, None
    study = recipe_of(predictor.registry.store, predictor.training_run)["study"]
    settings = Samples.checked(study["samples"], where="the study's recipe")
    design, layers = read_labelled(pipeline, settings, files.samples, layers)
    return pipeline, layers, design


def _names(path: Path) -> dict[str, str]:
    pairs = read_sheet(path).dropna().drop_duplicates()
    if pairs.shape[1] != 2:
        raise InputError(
            f"{path} needs a header and two columns: each feature's name here, and in the study."
        )
    theirs, ours = (column for _, column in pairs.items())
    if theirs.duplicated().any():
        raise InputError(f"{path} gives {some(theirs[theirs.duplicated()])} several names. Keep one.")
    return dict(zip(theirs, ours, strict=True))


def _ingested(predictor: Predictor) -> Cohort | None:
    """The study's cohort as it was last read. A workspace may hold the models without it."""
    folder = predictor.workspace.stages(predictor.registry.study) / "cohort"
    return load_cohort(folder) if folder.is_dir() else None


def _copies(then: dict[str, dict[str, str]], trained: pd.Series, new: Cohort) -> set[str]:
    """The new samples with the very values of one of the `trained` ones, which the study may have lost."""
    copies = set()
    for layer, digests in sample_digests(new).items():
        old = pd.Series(then.get(layer, {}), dtype=object).drop_duplicates(keep=False)
        known = set(old[old.index.isin(trained)])
        copies |= {sample for sample, digest in digests.items() if digest in known}
    return copies
