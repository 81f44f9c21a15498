"""A simulated kidney cohort in six classes, as GDC delivers isoform files. Its miRNAs are invented."""

import uuid
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from oncoflow.assays.isomir.isoform_types import FOUR_TYPES

_PROJECTS = ("KICH", "KIRC", "KIRP")
_CLASSES = [f"{project}_{tissue}" for tissue in ("tumour", "normal") for project in _PROJECTS]
# Shifts of the 5' and 3' end, in the order of `FOUR_TYPES`.
_SHIFTS = np.array([[0, 0], [1, 0], [0, -1], [1, 1]])
_LENGTH = 22
_MARKERS_PER_GROUP = 3
_HEADER = "miRNA_ID\tisoform_coords\tread_count\treads_per_million_miRNA_mapped\tcross-mapped\tmiRNA_region\n"


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the demo cohort, and return its study."""
    study = write_cohort(folder, seed, samples=240, mirnas=120, level_effect=0.45, share_effect=0.3)
    return study | {
        "feature_sets": {"totals": ["mirna.totals"], "isoforms": ["mirna.isoforms"]},
        "models": ["logistic", "cnn", "cnn_tree"],
        "model_options": {"cnn": {"max_epochs": 50}, "cnn_tree": {"estimator__max_epochs": 30}},
        "tuning": {"trials": 3},
    }


def write_cohort(
    folder: Path, seed: int, *, samples: int, mirnas: int, level_effect: float, share_effect: float
) -> dict[str, Any]:
    """Write a cohort and return its study. Effects are natural logs, of a total or of one type's odds.

    With a `level_effect` of 0, the classes differ in isoform proportions alone.
    """
    rng = np.random.default_rng(seed)
    loci, sheet = _loci(mirnas), _sample_sheet(samples, rng)
    tumour, normal = _CLASSES[:3], _CLASSES[3:]
    groups = [tumour, tumour[1:], normal[1:], *([name] for name in _CLASSES)]
    abundance = rng.normal(0, 1.5, mirnas)
    levels = abundance + rng.normal(0, 0.5, (samples, mirnas))
    odds = rng.normal([1.5, -0.5, 1, -1], 0.6, (mirnas, 4)) + rng.normal(0, 0.25, (samples, mirnas, 4))
    candidates, planted = iter(rng.permutation(np.argsort(-abundance)[: mirnas * 3 // 4])), []
    for group in groups * _MARKERS_PER_GROUP:
        members = sheet["diagnosis"].isin(group).to_numpy()
        for effect, kind in [(level_effect, None), (share_effect, rng.integers(1, 4))]:
            if effect and (row := next(candidates, None)) is not None:
                signed = effect * rng.choice([-1, 1])
                (levels if kind is None else odds[:, :, kind])[members, row] += signed
                name, column = loci["name"][row], "total" if kind is None else FOUR_TYPES[kind]
                planted.append(["mirna", f"{name}|{column}", name, ", ".join(group), signed])
    depth = rng.lognormal(13, 0.4, (samples, 1))
    counts = rng.poisson((depth * softmax(levels, axis=1))[:, :, None] * softmax(odds, axis=2))

    download = folder / "gdc_download"
    download.mkdir(parents=True, exist_ok=True)
    _write_download(download, sheet, loci, counts, rng).to_csv(
        folder / "gdc_sample_sheet.tsv", sep="\t", index=False
    )
    _write_annotation(folder / "mirbase.gff3", loci)
    sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
    columns = ["layer", "marker", "name", "classes", "effect"]
    pd.DataFrame(planted, columns=columns).to_csv(folder / "planted.tsv", sep="\t", index=False)
    sheet_keys = {"id": "sample", "label": "diagnosis", "patient": "patient", "batch": "plate"}
    layer = {
        "kind": "isomir",
        "path": str(download),
        "file_sheet": str(folder / "gdc_sample_sheet.tsv"),
        "annotation": str(folder / "mirbase.gff3"),
    }
    return {"samples": {"path": str(folder / "samples.tsv"), **sheet_keys}, "layers": {"mirna": layer}}


def _loci(count: int) -> pd.DataFrame:
    """Two mature miRNAs to a hairpin, on alternating strands."""
    number = np.arange(count)
    hairpin, arm = number // 2 + 1, number % 2
    return pd.DataFrame(
        {
            "name": [f"sim-miR-{code}-{'53'[side]}p" for code, side in zip(hairpin, arm, strict=True)],
            "accession": [f"MIMAT9{code:06d}" for code in number],
            "hairpin": [f"sim-mir-{code}" for code in hairpin],
            "hairpin_accession": [f"MI9{code:06d}" for code in hairpin],
            "hairpin_start": hairpin * 10_000,
            "start": hairpin * 10_000 + 10 + 40 * np.where(hairpin % 2, arm, 1 - arm),
            "strand": np.where(hairpin % 2, "+", "-"),
        }
    )


def _sample_sheet(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Each normal sample comes from a patient who also gave a tumour."""
    number, tumours = np.arange(count), 3 * round(0.2 * count)
    is_normal = number >= tumours
    patient = np.where(is_normal, number - tumours, number)
    patients = [f"SIM-{code:04d}" for code in patient]
    return pd.DataFrame(
        {
            "sample": np.char.add(patients, np.where(is_normal, "-11A", "-01A")),
            "patient": patients,
            "project": np.array(_PROJECTS)[patient % 3],
            "tissue": np.where(is_normal, "normal", "tumour"),
            "diagnosis": np.array(_CLASSES)[patient % 3 + 3 * is_normal],
            "plate": rng.choice(["plate1", "plate2", "plate3", "plate4", "plate5"], count),
        }
    )


def _write_download(
    folder: Path, sheet: pd.DataFrame, loci: pd.DataFrame, counts: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Write each sample's file, and give the download's sample sheet."""
    rows = []
    for locus in loci.itertuples():
        for shift5, shift3 in _SHIFTS:
            left, right = (shift5, shift3) if locus.strand == "+" else (-shift3, -shift5)
            place = f"hg38:chr1:{locus.start + left}-{locus.start + _LENGTH + right}:{locus.strand}"
            rows.append((f"{locus.hairpin}\t{place}", f"N\tmature,{locus.accession}\n"))
    ids = [str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(len(sheet))]
    names = [f"{file_id}.mirbase21.isoforms.quantification.txt" for file_id in ids]
    for file_id, name, sample in zip(ids, names, counts.reshape(len(counts), -1).tolist(), strict=True):
        per_million = 1e6 / sum(sample)
        lines = [
            f"{before}\t{reads}\t{reads * per_million:.6f}\t{after}"
            for (before, after), reads in zip(rows, sample, strict=True)
            if reads
        ]
        (folder / file_id).mkdir(exist_ok=True)
        (folder / file_id / name).write_text(_HEADER + "".join(lines), "utf-8")
    return pd.DataFrame(
        {
            "File ID": ids,
            "File Name": names,
            "Data Category": "Transcriptome Profiling",
            "Data Type": "Isoform Expression Quantification",
            "Project ID": "SIM-" + sheet["project"],
            "Case ID": sheet["patient"],
            "Sample ID": sheet["sample"],
            "Sample Type": sheet["tissue"].map({"tumour": "Primary Tumor", "normal": "Solid Tissue Normal"}),
        }
    )


def _write_annotation(path: Path, loci: pd.DataFrame) -> None:
    lines = ["##gff-version 3", "# Simulated miRNAs, laid out as in miRBase v21", "# genome-build-id: GRCh38"]

    def add(kind: str, start: int, length: int, strand: str, accession: str, attributes: str) -> None:
        place = f"chr1\t.\t{kind}\t{start}\t{start + length - 1}\t.\t{strand}\t."
        lines.append(f"{place}\tID={accession};Alias={accession};{attributes}")

    for locus in loci.itertuples():
        parent, strand = locus.hairpin_accession, locus.strand
        if locus.name.endswith("5p"):
            add("miRNA_primary_transcript", locus.hairpin_start, 82, strand, parent, f"Name={locus.hairpin}")
        add(
            "miRNA", locus.start, _LENGTH, strand, locus.accession, f"Name={locus.name};Derives_from={parent}"
        )
    path.write_text("\n".join(lines) + "\n", "utf-8")
