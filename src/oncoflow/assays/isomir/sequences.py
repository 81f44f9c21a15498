"""Counting an aligner's sequences by miRNA and type, so that no read counts twice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays.isomir.isoform_types import TEN_TYPES, isoform_table
from oncoflow.assays.isomir.options import Options
from oncoflow.cohort import Layer
from oncoflow.errors import InputError
from oncoflow.notices import notify


@dataclass(frozen=True)
class Alignments:
    """A row for each alignment of a sequence to a miRNA.

    `kinds` are positions in `TEN_TYPES`. `counts` is alignments x samples, and repeats a sequence's reads
    for each of its alignments. `samples` is None where the file does not name its one sample.
    `accepted` is false for alignments that the tool itself rejected.
    """

    sequences: np.ndarray
    mirnas: np.ndarray
    kinds: np.ndarray
    counts: np.ndarray
    accepted: np.ndarray
    samples: list[str] | None = None


def count_sequences(
    files: Mapping[str, Path], parse: Callable[[Path], Alignments], options: Options
) -> Layer:
    """A sequence that fits several miRNAs is shared equally between them, unless the options drop it."""
    tables: dict[str, tuple[pd.Index, np.ndarray]] = {}
    shared_reads = all_reads = rejected = 0.0
    for name, path in files.items():
        found = parse(path)
        rejected += np.count_nonzero(~found.accepted)
        # Of a sequence's alignments to one miRNA, on several hairpins, the least altered comes first.
        order = np.flatnonzero(found.accepted)[np.argsort(found.kinds[found.accepted], kind="stable")]
        if not len(order):
            raise InputError(
                f"{path} has no accepted alignment to a mature miRNA. Remove it, or align it again."
            )
        sequences = pd.factorize(found.sequences[order])[0]
        rows, mirnas = pd.factorize(found.mirnas[order], sort=True)
        cells, links = rows * len(TEN_TYPES) + found.kinds[order], sequences * len(mirnas) + rows
        for sample, counts in zip(found.samples or [name], found.counts[order].T, strict=True):
            if sample in tables:
                raise InputError(
                    f"{path} names sample {sample!r}, which was read already. Give each its own id."
                )
            seen = np.flatnonzero(counts)
            seen = seen[np.unique(links[seen], return_index=True)[1]]
            hits = np.bincount(sequences[seen])[sequences[seen]]
            reads = counts[seen] / hits
            shared_reads, all_reads = shared_reads + reads[hits > 1].sum(), all_reads + reads.sum()
            if options.cross_mapped == "drop":
                reads[hits > 1] = 0
            table = np.bincount(cells[seen], weights=reads, minlength=len(mirnas) * len(TEN_TYPES))
            tables[sample] = pd.Index(mirnas), table.reshape(len(mirnas), -1)
    if rejected:
        notify(
            f"{options.path.name}: left out {rejected:,.0f} rejected, second-best or precursor alignments."
        )
    if shared_reads:
        fate = "left out" if options.cross_mapped == "drop" else "shared equally between them"
        notify(f"{shared_reads / all_reads:.2%} of the reads fit several miRNAs and are {fate}.")
    every_mirna = pd.Index(sorted(set().union(*(mirnas for mirnas, _ in tables.values()))), dtype=object)
    stacked = np.zeros((len(tables), len(every_mirna), len(TEN_TYPES)))
    for position, (mirnas, table) in enumerate(tables.values()):
        stacked[position, every_mirna.get_indexer(mirnas)] = table
    values = isoform_table(stacked, samples=list(tables), mirnas=every_mirna, types=TEN_TYPES)
    return Layer(values, pd.DataFrame({"absent_is_zero": True}, index=values.columns))
