"""Bruker experiment folders: finding them, naming their samples, and reading 1r or fid."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from nmrglue.fileio.bruker import bruker_dsp_table, get_data

from oncoflow.assays.nmr.fid import Fid
from oncoflow.assays.nmr.jcamp import Records, read_parameters
from oncoflow.assays.nmr.options import Options
from oncoflow.assays.nmr.spectrum import Spectrum, file_bytes
from oncoflow.errors import InputError, some
from oncoflow.notices import notify

# An experiment packed without its folder is unpacked into one named after the archive.
_ARCHIVE_SUFFIX = re.compile(r"(?i)\.(zip|tgz|tar(\.\w+)?)$")


def find_experiments(root: Path, options: Options, samples: Collection[str] | None) -> dict[str, Path]:
    """The 1D proton experiments in or at `root`, by sample id."""
    found = sorted(_experiment_folders(root))
    if found and options.file_sheet is not None:
        raise InputError(
            f"{options.path}: Bruker folders take no `file_sheet`. Put the folders' names in a column of the "
            "sample sheet, and name that column as samples.id."
        )
    programs = {folder: program for folder in found if (program := _proton_program(folder)) is not None}
    if skipped := [folder.relative_to(root) for folder in found if folder not in programs]:
        notify(f"{options.path}: skipped {some(skipped)}, which hold no 1D proton data.")
    if options.experiment is not None and programs:
        choices = sorted({*programs.values()} - {""})
        programs = {path: name for path, name in programs.items() if options.experiment in (path.name, name)}
        if not programs:
            raise InputError(
                f"{options.path} has no experiment {options.experiment!r}. Give an experiment's number, "
                f"or its pulse program: {some(choices, limit=8)}."
            )
    if not programs:
        return {}
    experiments = _by_sample(list(programs), root, options, samples)
    used = {
        programs[folder] for sample, folder in experiments.items() if samples is None or sample in samples
    }
    if len({"cpmg" in name.lower() for name in used - {""}}) > 1:
        raise InputError(
            f"{options.path} mixes the pulse programs {some(sorted(used))}, whose spectra differ. "
            "Choose one with the layer's key `experiment`."
        )
    if len(used - {""}) > 1:
        notify(f"{options.path} mixes the pulse programs {some(sorted(used))}; `experiment` chooses one.")
    return experiments


def _experiment_folders(root: Path) -> Iterator[Path]:
    # Cohorts are often put together from links, so they are followed, each real folder once.
    seen = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in seen
        seen.add(real)
        is_experiment = "acqus" in files or "pdata" in subfolders
        subfolders[:] = sorted(subfolders) if is_new and not is_experiment else []
        if is_experiment:
            yield Path(folder)


def _proton_program(folder: Path) -> str | None:
    """The pulse program, '' if unknown, or None for a folder without 1D proton data."""
    if (folder / "ser").exists() or not ((folder / "fid").is_file() or _processings(folder)):
        return None
    if not (folder / "acqus").is_file():
        return ""
    acquisition = read_parameters(folder / "acqus")
    return acquisition.word("$PULPROG") if acquisition.word("$NUC1") in ("1H", "") else None


def _by_sample(
    folders: list[Path], root: Path, options: Options, samples: Collection[str] | None
) -> dict[str, Path]:
    namings = {
        "folder": [_ARCHIVE_SUFFIX.sub("", folder.name) for folder in folders],
        "parent": [folder.parent.name for folder in folders],
        "path": [f"{folder.parent.name}/{folder.name}" for folder in folders],
    }
    known = set(samples or ())
    if options.id_from == "title" or (known and not any(known.issuperset(ids) for ids in namings.values())):
        namings["title"] = [_title(folder) or folder.name for folder in folders]
    # TopSpin's own layout is SAMPLE/10, where the number says which experiment it is.
    is_numbered = all(folder.name.isdigit() and root in folder.parents[1:] for folder in folders)
    usual = ["parent", "folder", "path"] if is_numbered else ["folder", "parent", "path"]
    choice = next((naming for naming in usual if len(set(namings[naming])) == len(folders)), "path")
    choice = options.id_from or max([choice, *namings], key=lambda naming: len(known & set(namings[naming])))
    if choice == "title" and options.id_from is None:
        notify(
            f"{options.path}: samples were named by the first line of their title, as in the sample sheet."
        )
    repeated = [sample for sample, count in Counter(namings[choice]).items() if count > 1]
    if repeated := [sample for sample in repeated if samples is None or sample in known]:
        places = [
            path.relative_to(root)
            for sample, path in zip(namings[choice], folders, strict=True)
            if sample == repeated[0]
        ]
        raise InputError(
            f"{options.path}: sample {repeated[0]!r} has several experiments, {some(places)}. Choose one "
            "with the layer's key `experiment` (a number or a pulse program), or set `id_from`."
        )
    return dict(zip(namings[choice], folders, strict=True))


def _title(folder: Path) -> str:
    titles = sorted(folder.glob("pdata/*/title"))
    return (
        file_bytes(titles[0]).decode("utf-8", "replace").strip().partition("\n")[0].strip() if titles else ""
    )


def _processings(folder: Path) -> dict[int, Path]:
    numbered = (folder / "pdata").iterdir() if (folder / "pdata").is_dir() else ()
    return {int(path.name): path for path in numbered if path.name.isdecimal() and (path / "1r").is_file()}


def read_experiment(folder: Path, options: Options) -> Spectrum | Fid:
    """The spectrometer's processed spectrum where there is one, else the FID."""
    processings = _processings(folder)
    if options.from_fid or (not processings and options.processing is None):
        return _fid(folder)
    number = min(processings) if options.processing is None else options.processing
    if number not in processings:
        raise InputError(f"{folder} has no pdata/{number}/1r. Check the layer's key `processing`.")
    if len(processings) > 1 and options.processing is None:
        notify(
            "Of an experiment's several processings the lowest number was read; `processing` chooses another."
        )
    procs = read_parameters(processings[number] / "procs")
    size, megahertz = procs.number("$SI"), procs.number("$SF")
    intensities = _numbers(processings[number] / "1r", procs, "$BYTORDP", "$DTYPP", "$NC_proc")
    if len(intensities) != size or size < 2 or megahertz < 1:
        raise InputError(
            f"{processings[number]}: the {len(intensities)} points of 1r do not fit procs. Copy both again."
        )
    first, width = procs.number("$OFFSET"), procs.number("$SW_p") / megahertz
    return Spectrum(intensities, first, first - width * (size - 1) / size)


def _fid(folder: Path) -> Fid:
    acqus = read_parameters(folder / "acqus")
    size, megahertz = int(acqus.number("$TD")) // 2 * 2, acqus.number("$BF1")
    numbers = _numbers(folder / "fid", acqus, "$BYTORDA", "$DTYPA", "$NC")
    # The file is padded to whole kilobytes.
    if not 0 <= len(numbers) - size < 258 or megahertz < 1:
        raise InputError(
            f"{folder}: fid has {len(numbers)} points, which does not fit acqus. Copy both again."
        )
    if acqus.number("$AQ_mod", 3) not in (1, 3):
        raise InputError(
            f"{folder} was not acquired in simultaneous quadrature. Process it in TopSpin first."
        )
    return Fid(
        numbers[:size].view(complex),
        acqus.number("$SW_h"),
        megahertz,
        acqus.number("$O1") / megahertz,
        _filter_delay(acqus),
        acqus.word("$PULPROG"),
        exact_delay=acqus.number("$DIGMOD", 1) == 3,  # baseopt
    )


def _filter_delay(acqus: Records) -> float | None:
    if (stated := acqus.number("$GRPDLY", -1)) > 0:
        return stated
    if acqus.number("$DIGMOD", 1) == 0:
        return 0.0
    return bruker_dsp_table.get(acqus.number("$DSPFVS", 0), {}).get(acqus.number("$DECIM", 0))


def _numbers(path: Path, parameters: Records, order: str, kind: str, exponent: str) -> np.ndarray:
    content, power = file_bytes(path), parameters.number(exponent, 0)
    is_float = bool(parameters.number(kind, 0))
    if len(content) % (8 if is_float else 4) or abs(power) > 200:
        raise InputError(f"{path} is cut short, or does not fit {parameters.source.name}. Copy both again.")
    with np.errstate(over="ignore", invalid="ignore"):
        return get_data(BytesIO(content), big=bool(parameters.number(order)), isfloat=is_float) * 2.0**power
