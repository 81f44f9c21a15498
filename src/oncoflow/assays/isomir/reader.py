"""Recognising an isomir layer's files by their first lines, and handing them to their reader."""

import glob
import re
from collections.abc import Collection
from itertools import takewhile
from pathlib import Path, PurePath

from oncoflow.assays.isomir import aligners, gdc
from oncoflow.assays.isomir.matrices import read_isomir_matrix
from oncoflow.assays.isomir.options import Options
from oncoflow.assays.isomir.sequences import count_sequences
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.archives import is_archive, unpacked
from oncoflow.tables.files.streams import open_bytes, plain_name
from oncoflow.tables.matrices.folders import data_files, sample_files, sample_name

_GDC_ISOFORMS, _GDC_TOTALS, _MIRBASE = "GDC isoforms", "GDC totals", "miRBase"
_SIGNATURES = {
    _GDC_ISOFORMS: rb"\A[^\n]*\bisoform_coords\b",
    _GDC_TOTALS: rb"\AmiRNA_ID\tread_count\treads_per_million_miRNA_mapped\tcross-mapped\s",
    _MIRBASE: rb"\tmiRNA_primary_transcript\t",
    **{name: aligner.signature for name, aligner in aligners.FORMATS.items()},
}
# Where a tool writes the same reads in two files, the second gives way to the first.
_TWINS = [(_GDC_ISOFORMS, _GDC_TOTALS), ("isomiR-SEA tab", "isomiR-SEA GFF")]


def read(options: Options, samples: Collection[str] | None) -> Layer:
    """Reads by miRNA and isoform type, as `miRNA|type` and `miRNA|total`; or totals, as named."""
    path = options.path
    if options.data is not None:
        return read_isomir_matrix(options, samples)
    if path.is_dir() or is_archive(path):
        with unpacked(path) as folder:
            return _read_folder(folder, options, samples)
    kind = _format_of(path)
    if kind is None:
        return read_isomir_matrix(options, samples)
    if kind == _MIRBASE:
        raise InputError(f"{path} is miRBase's annotation and holds no reads. Give it as `annotation`.")
    if options.file_sheet:
        return _read_files(
            kind, sample_files(path.parent, options, samples, pattern=glob.escape(path.name)), options
        )
    return _read_files(kind, {sample_name(path, samples or ()): path}, options)


def _read_folder(folder: Path, options: Options, samples: Collection[str] | None) -> Layer:
    formats = {path: _format_of(path) for path in data_files(folder, "*")}
    if archives := [path.name for path in formats if is_archive(path)]:
        raise InputError(
            f"{options.path} holds the archives {some(archives)}. Name one as `path`, or unpack them."
        )
    kinds = {kind for kind in formats.values() if kind not in (None, _MIRBASE)}
    kinds -= {second for first, second in _TWINS if first in kinds}
    if not kinds and _MIRBASE in formats.values():
        raise InputError(
            f"{options.path} holds miRBase's annotation, but no reads. Give a file of it as `annotation`."
        )
    if not kinds:
        return read_isomir_matrix(options.model_copy(update={"path": folder}), samples)
    if len(kinds) > 1:
        raise InputError(
            f"{options.path} mixes the formats {some(sorted(map(str, kinds)), 6)}. "
            "Name one file, or a folder of one format."
        )
    kind = str(kinds.pop())
    # A file that is named like the others but lacks their header is damaged, and must not pass unnoticed.
    pattern = _shared_suffixes([plain_name(path) for path in formats if formats[path] == kind])
    alike = data_files(folder, pattern)
    if strays := [path.name for path in alike if formats[path] != kind]:
        raise InputError(
            f"{options.path}: {some(strays)} is not in the format of the other files ({kind}). "
            "Download it again, or move it out."
        )
    if others := sorted(path.name for path in formats.keys() - alike if formats[path] != _MIRBASE):
        notify(f"{options.path.name}: read the {kind} files, and left out {some(others)}.")
    if kind in aligners.FORMATS and aligners.FORMATS[kind].names_samples:
        return _read_files(kind, {str(path): path for path in alike}, options)
    return _read_files(kind, sample_files(folder, options, samples, pattern=pattern), options)


def _shared_suffixes(files: list[PurePath]) -> str:
    """A glob pattern such as *.isoforms.quantification.txt."""
    endings = zip(*(reversed(file.suffixes) for file in files), strict=False)
    shared = [suffixes[0] for suffixes in takewhile(lambda suffixes: len(set(suffixes)) == 1, endings)]
    return "*" + glob.escape("".join(reversed(shared)))


def _format_of(path: Path) -> str | None:
    with open_bytes(path) as stream:
        start = stream.read(16_384).removeprefix(b"\xef\xbb\xbf")
    # The first lines that are no comment: a header, or the records of a format without one.
    lines = b"\n".join([line for line in start.splitlines() if line.strip() and line[:1] != b"#"][:2]) + b"\n"
    return next((kind for kind, signature in _SIGNATURES.items() if re.search(signature, lines)), None)


def _read_files(kind: str, files: dict[str, Path], options: Options) -> Layer:
    if options.scale == "log":
        raise InputError(f"{options.path} holds read counts ({kind}). Remove `scale: log`.")
    if kind == _GDC_ISOFORMS:
        return gdc.read_isoform_files(files, options)
    if kind == _GDC_TOTALS:
        return gdc.read_total_files(files, options)
    if options.rows == "hairpin":
        raise InputError(f"{options.path} is read by mature miRNA ({kind}). Remove `rows: hairpin`.")
    return count_sequences(files, aligners.FORMATS[kind].parse, options)
