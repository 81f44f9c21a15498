"""An NMR layer from a table, or from spectra in Bruker folders, JCAMP-DX or nmrML files."""

import os
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays.nmr.axis import is_ppm, label_ends
from oncoflow.assays.nmr.bruker import find_experiments, read_experiment
from oncoflow.assays.nmr.fid import Fid, processed
from oncoflow.assays.nmr.jcamp import read_jcamp
from oncoflow.assays.nmr.nmrml import read_nmrml
from oncoflow.assays.nmr.options import Options
from oncoflow.assays.nmr.spectrum import GRID_PPM, Spectrum, grid_labels
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.archives import is_archive, unpacked
from oncoflow.tables.files.streams import plain_name
from oncoflow.tables.matrices.folders import sample_files
from oncoflow.tables.matrices.matrix import checked
from oncoflow.tables.matrices.matrix_files import read_unchecked

_SUFFIXES = (".dx", ".jdx", ".jcamp", ".jcm", ".nmrml")


def read(options: Options, samples: Collection[str] | None) -> Layer:
    """Spectra on one fixed grid, labelled by ppm; or a table with the labels that it has."""
    path = options.path
    if (path.name in ("1r", "fid", "ser", "acqus", "procs") and path.is_file()) or (path / "1r").is_file():
        raise InputError(f"{path} is one part of a Bruker experiment. Give the folder that holds acqus.")
    if path.is_dir() or is_archive(path):
        with unpacked(path) as folder:
            if sources := _sources(folder.resolve(), options, samples):
                return Layer(_spectra(sources, options, samples))
            return _table(options.model_copy(update={"path": folder}), samples)
    if plain_name(path).suffix.lower() in _SUFFIXES:
        return Layer(_spectra({plain_name(path).stem: path}, options, None))
    return _table(options, samples)


def _sources(folder: Path, options: Options, samples: Collection[str] | None) -> dict[str, Path]:
    sources = find_experiments(folder, options, samples)
    experiments = set(sources.values())
    loose: set[Path] = set()
    for parent, subfolders, files in os.walk(folder):
        # An export inside an experiment's folder is that experiment again.
        if Path(parent) in experiments:
            subfolders.clear()
        else:
            loose.update(Path(parent, name) for name in files if not name.startswith("."))
    for suffix in sorted({plain_name(path).suffix.lower() for path in loose}.intersection(_SUFFIXES)):
        for name, path in sample_files(folder, options, samples, pattern=f"*{suffix}").items():
            sample = name[: -len(suffix)] if name.lower().endswith(suffix) else name
            if path in loose and sources.setdefault(sample, path) != path:
                raise InputError(
                    f"{options.path} holds sample {sample!r} twice, as {sources[sample].name} and "
                    f"{path.name}. Keep one."
                )
    return dict(sorted(sources.items()))


def _spectra(sources: dict[str, Path], options: Options, samples: Collection[str] | None) -> pd.DataFrame:
    values = np.empty((len(sources), len(GRID_PPM)))
    ids: list[str] = []
    from_fids = []
    for sample, source in sources.items():
        try:
            content = _content(source, options)
            if isinstance(content, Fid):
                content = processed(content, source, baseline=options.baseline)
                from_fids.append(sample)
            values[len(ids)] = content.on_grid(source)
            ids.append(sample)
        except InputError as error:
            if not samples or sample in samples or sources.keys().isdisjoint(samples):
                raise
            notify(f"Skipped {sample!r}, which is not in the sample sheet and cannot be read: {error}")
    if from_fids:
        notify(
            f"{len(from_fids)} of {len(ids)} spectra ({some(from_fids)}) were processed from their FIDs, "
            "with automatic phase and baseline."
        )
    spectra = pd.DataFrame(values[: len(ids)], index=ids, columns=grid_labels().copy(), copy=False)
    reached = ~np.isnan(np.fmax.reduce(values[: len(ids)]))
    return spectra if reached.all() else spectra.loc[:, reached]


def _content(source: Path, options: Options) -> Spectrum | Fid:
    if source.is_dir():
        return read_experiment(source, options)
    if source.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{source} is compressed by itself. Unpack it, or put it in a zip or tar archive.")
    if source.suffix.lower() == ".nmrml":
        return read_nmrml(source, from_fid=options.from_fid)
    return read_jcamp(source)


def _table(options: Options, samples: Collection[str] | None) -> Layer:
    matrix = checked(read_unchecked(options, samples, dtype=np.float64, usually="rows"))
    values, annotation = matrix.values, matrix.annotation()
    ends = label_ends(values.columns)
    is_shift = np.isfinite(ends[:, 0])
    if not is_ppm(ends) or (annotation is not None and not is_shift.all()):
        if pd.to_numeric(values.columns, errors="coerce").notna().mean() > 0.5:
            notify(
                f"{options.path.name}: labels such as {some(values.columns)} are not chemical shifts in ppm, "
                "so the features are taken as they are, without referencing, exclusions or names."
            )
        return Layer(values, annotation)
    if not is_shift.all():
        others = values.columns[~is_shift]
        notify(f"{options.path.name}: left out {some(others, 12)}, which are not chemical shifts.")
        values, ends = values.loc[:, is_shift], ends[is_shift]
    repeated = pd.Index(ends.mean(axis=1).round(9)).duplicated(keep=False)
    if repeated.any():
        raise InputError(
            f"{options.path}: the labels {some(values.columns[repeated], 4)} share a chemical shift. "
            "Export the table with more decimals, or list the repeats under `ignore`."
        )
    return Layer(values, None if annotation is None else annotation.loc[values.columns])
