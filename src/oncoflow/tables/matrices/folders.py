"""Which file of a folder holds which sample."""

import re
from collections import Counter
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path, PurePath, PurePosixPath

import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.spelling import composed
from oncoflow.tables.files.streams import is_clutter, plain_name
from oncoflow.tables.matrices.options import TableOptions
from oncoflow.tables.matrices.sample_names import as_regex, extracted, joined
from oncoflow.tables.sheets.sheet import gdc_columns, without_repeats
from oncoflow.tables.sheets.text_table import read_text_table

_GDC_SHEET = "*sample[_.]sheet*.[ct]sv*"
# What the GDC's portal and client put beside the data, and what people do.
_NOT_DATA = re.compile(
    r"(?i)(.*manifest.*|annotations\.txt|.*sample[_. ]?sheet.*|(samples|labels|clinical|planted)\.\w+"
    r"|readme.*|source\.txt|metadata.*|.*\.(parcel|partial|log|md|json|summary|pdf))"
)
_FILE_SUFFIXES = re.compile(
    r"(?i)([._-]?(Aligned|ReadsPerGene)\b.*|(\.(txt|tsv|csv|tab|xlsx|sf|rcc|raw|mzx?ml|wiff|dia|d|gff3?|mirna|bam|sam|sorted|htseq"
    r"|counts?|genes|results))*)$"
)


def data_files(folder: Path, pattern: str) -> list[Path]:
    """The files at any depth whose names, with or without compression, fit a glob pattern."""
    return sorted(
        path
        for path in folder.rglob("*")
        if any(fnmatchcase(name.lower(), pattern.lower()) for name in (path.name, plain_name(path).name))
        and path.is_file()
        and not any(is_clutter(PurePath(part)) for part in path.relative_to(folder).parts)
        and not _NOT_DATA.fullmatch(plain_name(path).name)
    )


def sample_files(
    folder: Path, options: TableOptions, samples: Collection[str] | None, *, pattern: str
) -> dict[str, Path]:
    """Each sample's file, of those under `folder` whose names fit the glob `pattern`, sorted by sample.

    A GDC sample sheet names the samples: `options.file_sheet`, or else any in the folder. Without one,
    the files' own names do, or else their folders'.
    """
    files = data_files(folder, pattern)
    if not files:
        raise InputError(f"{options.path} holds no data file named like {pattern}. Check the layer's `path`.")
    _check_sizes(folder, files)
    if sheets := file_sheets(folder, options):
        return _by_sheet(files, without_repeats(pd.concat(sheets, ignore_index=True)), options.path)
    return _by_name(files, frozenset(() if samples is None else samples), options)


def file_sheets(folder: Path, options: TableOptions) -> list[pd.DataFrame]:
    """The sheets that tie files to samples, with plain column names."""
    beside = [path for path in sorted(folder.rglob(_GDC_SHEET)) if path.is_file() and not is_clutter(path)]
    sheets = [read_text_table(path) for path in ([options.file_sheet] if options.file_sheet else beside)]
    if options.file_sheet and not gdc_columns(sheets[0]):
        raise InputError(
            f"{options.file_sheet} needs the columns 'File Name' and 'Sample ID', as a GDC sample sheet has, "
            f"but has {some(sheets[0].columns, 6)}. A manifest names no samples: use the cart's sample sheet."
        )
    return [
        sheet[list(found.values())].set_axis(list(found), axis=1)
        for sheet in sheets
        if (found := gdc_columns(sheet))
    ]


def _by_sheet(files: list[Path], sheet: pd.DataFrame, where: Path) -> dict[str, Path]:
    sheet = sheet.dropna(subset=["file name", "sample id"])
    names = [plain_name(PurePath(name)).name for name in sheet["file name"]]
    counts = Counter(name for name, _ in set(zip(names, sheet["sample id"], strict=True)))
    by_name = {
        name: sample for name, sample in zip(names, sheet["sample id"], strict=True) if counts[name] == 1
    }
    by_id = dict(zip(zip(sheet.get("file id", names), names, strict=True), sheet["sample id"], strict=True))
    chosen: dict[str, Path] = {}
    unlisted, replicates = [], []
    for file in sorted(files, key=lambda file: (file.name, file)):
        name = plain_name(file).name
        sample = by_id.get((file.parent.name, name)) or by_name.get(name)
        if sample is None:
            unlisted.append(file.name)
        elif chosen.setdefault(sample, file) != file:
            replicates.append(sample)
    if not chosen:
        raise InputError(
            f"{where}: the file sheet lists none of these files. They are named like {some(unlisted, 1)}, "
            f"and the sheet's like {some(names, 1)}. Use the sample sheet of the same download."
        )
    if unlisted:
        notify(
            f"{where.name}: {len(unlisted)} files are not in the file sheet and were left out: "
            f"{some(unlisted)}."
        )
    if replicates:
        notify(
            f"{where.name}: of several files for {some(dict.fromkeys(replicates))}, the first by name was "
            "kept."
        )
    if absent := sorted(set(sheet["sample id"]).difference(chosen)):
        notify(f"{where.name}: {len(absent)} samples of the file sheet have no file here: {some(absent)}.")
    return dict(sorted(chosen.items()))


def _by_name(files: list[Path], known: frozenset[str], options: TableOptions) -> dict[str, Path]:
    where, own = options.path, [sample_name(file, known) for file in files]
    if options.sample_pattern:
        names = (
            extracted([plain_name(file).name for file in files], [as_regex(options.sample_pattern)]) or own
        )
        own = [name or stem for name, stem in zip(names, own, strict=True)]
    folders = [file.parent.name for file in files]
    distinct = [names for names in (own, folders) if len(set(names)) == len(files)]
    if not distinct:
        sample = Counter(own).most_common(1)[0][0]
        clashing = some(file.name for file, name in zip(files, own, strict=True) if name == sample)
        raise InputError(
            f"{where}: {clashing} would all be sample {sample!r}. Keep one, or give a `file_sheet`."
        )
    names = max(distinct, key=lambda names: len(known.intersection(names)))
    if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", folders[0]) and known.isdisjoint(names):
        notify(
            f"{where.name} is a GDC download, whose files name no samples. Give its sample sheet as "
            "`file_sheet`."
        )
    return dict(sorted(zip(joined(names, names, known, str(where)), files, strict=True)))


def sample_name(file: PurePath, known: Collection[str]) -> str:
    """The longest known id that starts a file's name, or else the name without its suffixes."""
    name = composed(plain_name(file).name)
    starts = [name[: mark.start()] for mark in re.finditer(r"[._ ]|Aligned|ReadsPerGene|$", name)]
    stem = _FILE_SUFFIXES.sub("", name, count=1) or name
    # S1_2.txt is no file of S1: what follows the id must be a word, not a further number.
    fitting = [
        start
        for start in starts
        if start in known and not re.match(r"[._ ]\d{1,5}(?!\d)", name[len(start) :])
    ]
    if fitting:
        return fitting[-1]
    barcode = re.search(r"TCGA-\w\w-\w{4}(-[0-9A-Z]+)*", name)
    return barcode[0] if barcode else stem


def path_names(paths: list[str], known: Collection[str]) -> list[str]:
    """Where columns are headed by paths, the file names the sample, or else its folder does."""
    given = [path for path in paths if path]
    files = [PurePosixPath(path.replace("\\", "/")) for path in given]
    for names in ([sample_name(file, known) for file in files], [file.parent.name for file in files]):
        if len(set(names)) == len(given) and set(given).isdisjoint(known):
            by_path = dict(zip(given, names, strict=True))
            return [by_path.get(path, "") for path in paths]
    return paths


def _check_sizes(folder: Path, files: list[Path]) -> None:
    """A GDC manifest gives each file's size, which shows a download that was cut short."""
    for path in folder.rglob("MANIFEST.txt"):
        manifest = read_text_table(path)
        if not {"filename", "size"} <= set(manifest):
            continue
        sizes = dict(zip(manifest["filename"], pd.to_numeric(manifest["size"], errors="coerce"), strict=True))
        for file in files:
            size = sizes.get(f"{file.parent.name}/{file.name}", 0)
            if file.stat().st_size < size:
                raise InputError(
                    f"{file} is truncated: it has {file.stat().st_size} bytes, and {path.name} says "
                    f"{size:.0f}. Download it again."
                )
