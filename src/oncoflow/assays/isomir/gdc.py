"""GDC's miRNA files, one a sample: isoform quantification, and totals by hairpin."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.assays.isomir.columns import first_line, read_columns, read_counts
from oncoflow.assays.isomir.isoform_types import FOUR_TYPES, OUTSIDE, TOTAL, four_type, isoform_table
from oncoflow.assays.isomir.mirbase import MirBase, read_mirbase
from oncoflow.assays.isomir.options import Options
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.notices import notify

_KEY = ("miRNA_ID", "isoform_coords", "miRNA_region")
_ISOFORM = (
    r"^(?P<hairpin>[^\t]+)\t(?P<build>\w+):(?:chr)?(?P<chr>[^:]+):(?P<start>\d{1,10})-(?P<end>\d{1,10}):"
    r"(?P<strand>[+-])\t(?:(?:mature|star),(?P<accession>MIMAT\d{7})|precursor|stemloop|unannotated)$"
)
_PER_MILLION = "reads_per_million_miRNA_mapped"
_UCSC_BUILDS = {"hg38": "GRCh38", "hg19": "GRCh37"}
# A read that overlaps a mature miRNA at all starts and ends within this many bases of it.
_FURTHEST_SHIFT = 30
# Files share most of their isoforms, so those of a batch are placed once. Batches bound the memory.
_BATCH = 150


def read_isoform_files(files: Mapping[str, Path], options: Options) -> Layer:
    """Reads by miRNA and by which ends differ from miRBase's. Every miRNA of the annotation has a row."""
    first = next(iter(files.values()))
    if re.search(r"(?i)barcode|sample", first_line(first)):
        raise InputError(
            f"{first} holds the isoforms of many samples. Give GDC's own files, one for each sample."
        )
    if options.annotation is None:
        raise InputError(
            f"{first.name} gives genome coordinates, so the layer needs `annotation`: miRBase's hsa.gff3, "
            "of release 21 and GRCh38 for GDC's current files."
        )
    mirbase = read_mirbase(options.annotation)
    _check_release(files, mirbase)
    by_hairpin = options.rows == "hairpin"
    accessions = mirbase.hairpins if by_hairpin else mirbase.loci.groupby("name")["accession"].first()
    mirnas, types = accessions.index, [*FOUR_TYPES, OUTSIDE]
    paths = list(files.values())

    def count(start: int) -> tuple[np.ndarray, np.ndarray]:
        return _count_batch(paths[start : start + _BATCH], mirbase, mirnas, options)

    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        parts, sums = zip(*pool.map(count, range(0, len(paths), _BATCH)), strict=True)
    cells = np.concatenate(parts).reshape(len(paths), len(mirnas), len(types))
    reads, cross_mapped, per_million = np.concatenate(sums).T
    if partial := [sample for sample, rpm in zip(files, per_million, strict=True) if rpm < 0.99e6]:
        notify(
            f"The files of {some(partial)} are cut short or filtered: their reads per million do not add up "
            "to a million. Download them again."
        )
    _notify_cross_mapped(cross_mapped.sum(), reads.sum(), options)
    if not by_hairpin:
        cells, types = cells[:, :, :-1], types[:-1]
        outside = reads.sum() - cells.sum() - cross_mapped.sum() * (options.cross_mapped == "drop")
        if outside > 0:
            notify(
                f"{outside / reads.sum():.2%} of the reads lie outside mature miRNAs and are left out; "
                "`rows: hairpin` counts them."
            )
    values = isoform_table(cells, samples=list(files), mirnas=mirnas, types=types)
    annotation = pd.DataFrame(
        {"accession": accessions.to_numpy().repeat(len([*types, TOTAL]))}, index=values.columns
    )
    return Layer(values, annotation.assign(release=mirbase.release, build=mirbase.build))


def read_total_files(files: Mapping[str, Path], options: Options) -> Layer:
    """Reads by hairpin, from GDC's `mirnas.quantification` files."""
    if options.cross_mapped == "drop":
        raise InputError(
            f"{options.path} holds totals, from which cross-mapped reads cannot be taken out. "
            "Remove `cross_mapped: drop`, or use the isoform files."
        )
    totals = {}
    for sample, path in files.items():
        table = read_columns(path, {"miRNA_ID": pa.string(), "read_count": pa.float64()})
        names = pd.Index(table["miRNA_ID"].to_numpy(), dtype=object)
        if names.has_duplicates:
            raise InputError(f"{path} lists {some(names[names.duplicated()])} twice. Download it again.")
        totals[sample] = pd.Series(read_counts(table["read_count"], path), index=names)
    values = pd.DataFrame(totals).T
    partial = values.index[values.isna().any(axis="columns")]
    if len(partial):
        raise InputError(
            f"The files of {some(partial)} in {options.path} lack miRNAs that others list: they are cut "
            "short, or come from another miRBase release. Use whole files of one release."
        )
    return Layer(values)


def _check_release(files: Mapping[str, Path], mirbase: MirBase) -> None:
    for path in files.values():
        stated = re.search(r"\.mirbase(\d+)\.", path.name)
        if stated and mirbase.release not in ("", stated[1]):
            raise InputError(
                f"{path.name} was made with miRBase release {stated[1]}, but {mirbase.path} is release "
                f"{mirbase.release} ({mirbase.build}). Set `annotation` to the GFF3 of release {stated[1]}, "
                "on the files' genome build."
            )


def _notify_cross_mapped(cross_mapped: float, reads: float, options: Options) -> None:
    if cross_mapped:
        fate = "left out" if options.cross_mapped == "drop" else "counted for each, as in GDC's own totals"
        notify(f"{cross_mapped / reads:.2%} of the reads map to several miRNAs and are {fate}.")


def _count_batch(
    paths: list[Path], mirbase: MirBase, mirnas: pd.Index, options: Options
) -> tuple[np.ndarray, np.ndarray]:
    """Each file's reads by miRNA and type, flattened; and its reads, cross-mapped reads and summed RPM."""
    schema = dict.fromkeys([*_KEY, "cross-mapped"], pa.string()) | dict.fromkeys(
        ["read_count", _PER_MILLION], pa.float64()
    )
    keys, counts, crossed, per_million = [], [], [], []
    for path in paths:
        table = read_columns(path, schema)
        keys.append(pc.binary_join_element_wise(*(table[name] for name in _KEY), "\t").combine_chunks())
        counts.append(read_counts(table["read_count"], path))
        crossed.append(pc.equal(table["cross-mapped"], "Y").to_numpy())
        per_million.append(pc.sum(table[_PER_MILLION]).as_py())
    encoded = pa.chunked_array(keys).dictionary_encode()
    isoforms = encoded.chunk(0).dictionary
    codes = [chunk.indices.to_numpy() for chunk in encoded.chunks]
    cell_of, faults = _place(isoforms, mirbase, mirnas, by_hairpin=options.rows == "hairpin")
    for faulty, fault in faults:
        if faulty.any():
            isoform = faulty.argmax()
            path = next(path for path, seen in zip(paths, codes, strict=True) if isoform in seen)
            raise InputError(f"{path.name}: the row {isoforms[isoform].as_py()[:120]!r} {fault}")
    width = len(mirnas) * (len(FOUR_TYPES) + 1)
    cells = np.empty((len(paths), width))
    for row, (seen, reads, is_crossed) in enumerate(zip(codes, counts, crossed, strict=True)):
        kept = reads * ~is_crossed if options.cross_mapped == "drop" else reads
        cells[row] = np.bincount(cell_of[seen], weights=kept, minlength=width)
    crossed_reads = [reads[is_crossed].sum() for reads, is_crossed in zip(counts, crossed, strict=True)]
    return cells, np.column_stack([[reads.sum() for reads in counts], crossed_reads, per_million])


def _place(
    isoforms: pa.Array, mirbase: MirBase, mirnas: pd.Index, *, by_hairpin: bool
) -> tuple[np.ndarray, list[tuple[np.ndarray, str]]]:
    """Each distinct row's cell in the flattened table, and the rows at fault, by what is wrong."""
    fields = pc.extract_regex(isoforms, _ISOFORM)
    if fields.null_count:
        malformed = fields.is_null().to_numpy(zero_copy_only=False)
        return np.empty(0), [(malformed, "is not as GDC writes them. Download the file again.")]
    table = pa.Table.from_struct_array(fields)
    start, end = (table[name].cast(pa.int64()).to_numpy() for name in ("start", "end"))
    regions = table.select(["build", "hairpin", "accession", "chr", "strand"]).to_pandas()
    # GDC's end is exclusive, on both strands; miRBase's is inclusive.
    reads = regions.assign(first=start, last=end - 1, isoform=np.arange(len(regions)))
    hits = reads.merge(mirbase.loci, on=["hairpin", "accession", "chr", "strand"])
    left, right = (hits["first"] - hits["start"]).to_numpy(), (hits["last"] - hits["end"]).to_numpy()
    near = np.maximum(abs(left), abs(right)) <= _FURTHEST_SHIFT
    # A hairpin can hold the same mature miRNA twice: the nearer one is written last.
    order = np.flatnonzero(near)[np.argsort(-(abs(left) + abs(right))[near], kind="stable")]
    forward = hits["strand"].to_numpy() == "+"
    placed = hits["isoform"].to_numpy()[order]
    kind = np.full(len(reads), len(FOUR_TYPES))
    kind[placed] = four_type(np.where(forward, left, right), np.where(forward, right, left))[order]
    row = mirbase.hairpins.index.get_indexer(reads["hairpin"])
    unknown = (row < 0) | ((reads["accession"].to_numpy() != "") & (kind == len(FOUR_TYPES)))
    if not by_hairpin:
        row = np.zeros(len(reads), dtype=int)
        row[placed] = mirnas.get_indexer(hits["name"])[order]
    builds = {build: _UCSC_BUILDS.get(build, build) for build in reads["build"].unique()}
    foreign = [build for build, name in builds.items() if mirbase.build not in ("", name)]
    faults = [
        (
            reads["build"].isin(foreign).to_numpy(),
            f"is on genome build {some(builds[build] for build in foreign)}, but {mirbase.path} is on "
            f"{mirbase.build!r}. Set `annotation` to the miRBase GFF3 of the files' build.",
        ),
        (
            unknown,
            f"matches no miRNA in {mirbase.path} (release {mirbase.release or 'not stated'}), so that is "
            "another miRBase release or genome build. GDC's current files need release 21, GRCh38.",
        ),
    ]
    return row * (len(FOUR_TYPES) + 1) + kind, faults
