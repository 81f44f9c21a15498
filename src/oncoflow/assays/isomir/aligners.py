"""The outputs of isomiR-SEA, miraligner, isomiRs and mirGFF3 tools, as alignments of the ten types."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.assays.isomir.columns import damaged, extracted, first_line, read_columns, read_counts
from oncoflow.assays.isomir.isoform_types import ten_type
from oncoflow.assays.isomir.sequences import Alignments
from oncoflow.errors import InputError, some
from oncoflow.tables.files.streams import open_text

_TEXT, _WHOLE, _NUMBER = pa.string(), pa.int32(), pa.float64()
_GFF_COLUMNS = ["place", "source", "type", "start", "end", "score", "strand", "phase", "attributes"]
# fmt: off
_SEA_COLUMNS = [
    "tag_index", "tag_sequence", "tag_quality", "#count_tags", "mirna_id", "mirna_name", "mirna_seq",
    "seed_index", "begin_ungapped_mirna", "begin_ungapped_tag", "size_ungapped", "size_ungapped_1",
    "size_ungapped_2", "align_score", "mir_tag_size_diff", "mirna_exact", "iso_5p", "iso_snp",
    "iso_multi_snp", "iso_3p", "offset_site", "suppl_compens_site", "central_site",
]
# fmt: on
_CHANGES = ["mism", "add", "t5", "t3"]


@dataclass(frozen=True)
class Format:
    """`signature` matches a file's first lines that are no comment."""

    signature: bytes
    parse: Callable[[Path], Alignments]
    names_samples: bool = False


def _sea_table(path: Path) -> Alignments:
    """The 23 columns of isomiR-SEA 1, with or without their header."""
    flags = ["iso_snp", "iso_multi_snp", "iso_3p"]
    numbers = ["begin_ungapped_mirna", "begin_ungapped_tag", "mir_tag_size_diff", *flags]
    types = {"tag_sequence": _TEXT, "mirna_name": _TEXT, "#count_tags": _NUMBER} | dict.fromkeys(
        numbers, _WHOLE
    )
    names = None if first_line(path).startswith("tag_index") else _SEA_COLUMNS
    # Quality strings may hold quotation marks.
    table = read_columns(path, types, names=names, quoted=False)
    mirna_start, tag_start, shortfall, single, multiple, moved3 = (table[name].to_numpy() for name in numbers)
    shift5 = mirna_start - tag_start
    return Alignments(
        sequences=table["tag_sequence"].to_numpy(),
        mirnas=_mirna_names(table["mirna_name"], path),
        kinds=ten_type(shift5, shift5 - shortfall, tailed=moved3 != 0, substituted=(single | multiple) != 0),
        counts=read_counts(table["#count_tags"], path)[:, None],
        accepted=np.ones(len(table), dtype=bool),
    )


def _sea_tab(path: Path) -> Alignments:
    """The newer table, headed by short codes."""
    types = dict.fromkeys(["TS", "MIN", "I5P", "I3P", "IMS", "ISN"], _TEXT) | {"TC": _NUMBER, "AM": _NUMBER}
    table = read_columns(path, types, quoted=False)
    flags = pc.binary_join_element_wise(*(table[name] for name in ("I5P", "IMS", "ISN", "I3P")), "")
    return _sea_alignments(table["TS"], table["MIN"], flags, table["TC"], table["AM"], path=path)


def _sea_gff(path: Path) -> Alignments:
    table = read_columns(path, {"score": _NUMBER, "attributes": _TEXT}, names=_GFF_COLUMNS, quoted=False)
    tags, counts, names, flags = (
        _attribute(table["attributes"], key, path) for key in ("TS", "TC", "MIN", "ISO")
    )
    # Around the four flags of the table stand: exact, 5' templated, and 3' templated.
    flags = extracted(flags, "^[TF]{2}(?P<flags>.*)[TF]$", path, what="the isoform flags")["flags"]
    return _sea_alignments(tags, names, flags, counts, table["score"], path=path)


def _sea_alignments(*columns: pa.ChunkedArray, path: Path) -> Alignments:
    """isomiR-SEA 2 lists every alignment of a tag. Those with its best score count."""
    tags, names, flags, counts, scores = columns
    pattern = r"^(?P<five>-?\d{1,3})(?P<substituted>[TF]{2})(?P<three>-?\d{1,3})$"
    fields = extracted(flags, pattern, path, what="the isoform flags")
    sequences, mirnas, score = tags.to_numpy(), _mirna_names(names, path), pd.Series(scores.to_numpy())
    return Alignments(
        sequences=sequences,
        mirnas=mirnas,
        kinds=ten_type(
            _integers(fields["five"]),
            _integers(fields["three"]),
            tailed=np.zeros(len(fields), dtype=bool),
            substituted=_has(fields["substituted"], "T"),
        ),
        counts=read_counts(counts, path)[:, None],
        accepted=(score == score.groupby(sequences).transform("max")).to_numpy() & (mirnas != "?"),
    )


def _mirgff3(path: Path) -> Alignments:
    """Versions 1.0 to 1.2. They disagree on the sign of a 5' shift, which no type depends on."""
    with open_text(path) as text:
        header = "".join(takewhile(lambda line: line.startswith("#") or not line.strip(), text))
    listed = re.search(r"^##\s*COLDATA:?(.*\S)", header, re.MULTILINE)
    if not listed:
        raise InputError(f"{path} has no line '## COLDATA:', which names a mirGFF3 file's samples. Add it.")
    table = read_columns(path, {"type": _TEXT, "attributes": _TEXT}, names=_GFF_COLUMNS, quoted=False)
    attributes = table["attributes"]
    expression = pc.split_pattern(_attribute(attributes, "Expression", path), ",")
    widths = pc.unique(pc.list_value_length(expression)).to_pylist()
    samples = [name.strip() for name in listed[1].split("," if "," in listed[1] or widths == [1] else None)]
    if widths != [len(samples)]:
        raise damaged(path, f"it names {len(samples)} samples, but its rows hold {some(widths)} counts")
    variants = _attribute(attributes, "Variant", path, default="NA")
    trimmed_or_templated, added = _amounts(variants, "iso_3p"), np.abs(_amounts(variants, "iso_add(?:3p)?"))
    return Alignments(
        sequences=_attribute(attributes, "UID", path).to_numpy(),
        mirnas=_mirna_names(_attribute(attributes, "Name", path), path),
        kinds=ten_type(
            np.abs(_amounts(variants, "iso_5p")) + np.abs(_amounts(variants, "iso_add5p")),
            trimmed_or_templated + added,
            tailed=added > 0,
            substituted=_has(variants, "iso_sn[pv]"),
        ),
        counts=read_counts(pc.utf8_trim_whitespace(pc.list_flatten(expression)), path).reshape(
            len(table), -1
        ),
        accepted=_has(_attribute(attributes, "Filter", path, default="Pass"), "(?i)^pass")
        & ~_has(table["type"], "pre_miRNA"),
        samples=samples,
    )


def _miraligner(path: Path) -> Alignments:
    header = first_line(path).replace('"', "").split("\t")
    # seqcluster's own aligner heads the miRNA `chrom`.
    mirna, optional = "mir" if "mir" in header else "chrom", ["freq"] * ("freq" in header)
    table = read_columns(path, dict.fromkeys(["seq", "name", mirna, *_CHANGES, "DB", *optional], _TEXT))
    table = table.rename_columns({mirna: "mir"})
    counts = _miraligner_counts(table, path)[:, None]
    found = _described_changes(table, counts, path, accepted=_has(table["DB"], "^miRNA$"), samples=None)
    # One sequence under two names is two sets of reads, not one that was aligned twice.
    return replace(found, sequences=pc.binary_join_element_wise(table["seq"], table["name"], " ").to_numpy())


def _miraligner_counts(table: pa.Table, path: Path) -> np.ndarray:
    """`freq` is optional. miraligner copies it from a name such as seq_1_x25, and else writes 0."""
    in_names = pc.extract_regex(table["name"], r"_x(?P<count>\d+)$")
    if not in_names.null_count:
        return read_counts(pc.struct_field(in_names, "count"), path)
    if "freq" in table.column_names and (counts := read_counts(table["freq"], path)).any():
        return counts
    reads_were_not_collapsed = len(table["name"].unique()) > len(table["seq"].unique())
    if in_names.null_count == len(table) and reads_were_not_collapsed:
        return np.ones(len(table))
    raise InputError(
        f"{path} gives no read counts, in `freq` or at the end of each name. Collapse the reads to names "
        "such as seq_1_x25, and run miraligner again."
    )


def _isomirs_table(path: Path) -> Alignments:
    """miraligner's description of each sequence, then a column of counts for each sample."""
    line = first_line(path)
    delimiter = "\t" if "\t" in line else ","
    try:
        header = next(csv.reader([line], delimiter=delimiter))
    except csv.Error as error:
        raise damaged(path, str(error)) from None
    samples = header[header.index("t3") + 1 :] if "t3" in header else []
    if not samples or len(set(header)) < len(header) or "" in samples:
        raise InputError(f"{path} needs a column for each sample after 't3', each with a name of its own.")
    types = dict.fromkeys(["seq", "mir", *_CHANGES], _TEXT) | dict.fromkeys(samples, _NUMBER)
    table = read_columns(path, types, delimiter=delimiter)
    counts = np.column_stack([read_counts(table[sample], path) for sample in samples])
    return _described_changes(table, counts, path, accepted=np.ones(len(table), dtype=bool), samples=samples)


def _described_changes(
    table: pa.Table, counts: np.ndarray, path: Path, *, accepted: np.ndarray, samples: list[str] | None
) -> Alignments:
    """Bases in upper case go beyond the mature miRNA, those in lower case are trimmed, and 0 is no change."""

    def length(column: str) -> np.ndarray:
        # Older releases put a letter and a dash before the bases.
        pattern = "^(?:0|(?:[Iud]-)?(?:(?P<more>[ACGTUN]+)|(?P<fewer>[acgtun]+)))$"
        bases = extracted(
            pc.if_else(accepted, table[column], "0"), pattern, path, what=f"the change {column!r}"
        )
        return pc.subtract(pc.utf8_length(bases["more"]), pc.utf8_length(bases["fewer"])).to_numpy()

    added = np.abs(length("add"))
    substituted = _has(table["mism"], r"\d[ACGTUN]{2}")
    kinds = ten_type(length("t5"), length("t3") + added, tailed=added > 0, substituted=substituted)
    return Alignments(
        table["seq"].to_numpy(), _mirna_names(table["mir"], path), kinds, counts, accepted, samples
    )


def _attribute(attributes: pa.ChunkedArray, key: str, path: Path, *, default: str = "") -> pa.ChunkedArray:
    """A GFF attribute, written `key=value` or `key value`. Without a default, every row must have it."""
    if default:
        attributes = pc.binary_join_element_wise(attributes, f"{key}={default}", ";")
    return extracted(attributes, rf"(?:^|;)\s*{key}[= ]\s*(?P<value>[^;]*)", path, what=key)["value"]


def _amounts(variants: pa.ChunkedArray, key: str) -> np.ndarray:
    found = pc.extract_regex(variants, rf"{key}:\+?(?P<amount>-?\d{{1,3}})")
    return _integers(pc.struct_field(found, "amount").fill_null("0"))


def _mirna_names(descriptions: pa.ChunkedArray, path: Path) -> np.ndarray:
    return extracted(descriptions, r"^>?(?P<name>[^\s>]\S*)", path, what="a miRNA's name")["name"].to_numpy()


def _integers(cells: pa.ChunkedArray) -> np.ndarray:
    return cells.cast(_WHOLE).to_numpy()


def _has(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy()


FORMATS = {
    "isomiR-SEA": Format(rb"\Atag_index\ttag_sequence\t|\A\d+\t[ACGTUN]+\t[^\t]*\t\d+\t\d+\t>", _sea_table),
    "isomiR-SEA tab": Format(rb"\ATI\tTS\t", _sea_tab),
    "isomiR-SEA GFF": Format(rb"\tTI=\d+;TS=", _sea_gff),
    "mirGFF3": Format(rb"\t(isomiR|ref_miRNA|pre_miRNA)\t.*\bUID[= ]", _mirgff3, names_samples=True),
    "miraligner": Format(rb'\A"?seq"?\t"?name"?\t(?:"?freq"?\t)?"?(?:mir|chrom)\b', _miraligner),
    "isomiRs": Format(rb'\A[^\n]*\bmir"?[\t,]"?mism"?[\t,]"?add\b', _isomirs_table, names_samples=True),
}
