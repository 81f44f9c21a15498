"""What the GDC's record of a file says of its sample and patient, in the terms of its data dictionary."""

import re
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]

_LINEAGE = ("cases", "samples", "portions", "analytes", "aliquots")
_PREFIXES = ["".join(f"{level}." for level in _LINEAGE[:depth]) for depth in range(len(_LINEAGE) + 1)]
_SAMPLE_FIELDS = ("sample_type", "tissue_type", "specimen_type", "tumor_descriptor", "preservation_method")
_ANNOTATION_FIELDS = ("category", "classification", "status", "entity_submitter_id")
FILE_FIELDS = ("file_id", "file_name", "file_size", "md5sum")
FIELDS = (
    *FILE_FIELDS,
    *("cases.project.project_id", "cases.demographic.vital_status", "cases.demographic.days_to_death"),
    *("cases.diagnoses.days_to_last_follow_up", "cases.follow_ups.days_to_follow_up"),
    *(f"cases.samples.{field}" for field in _SAMPLE_FIELDS),
    *(f"{prefix}submitter_id" for prefix in _PREFIXES),
    *(f"{prefix}annotations.{field}" for prefix in _PREFIXES for field in _ANNOTATION_FIELDS),
)

_CULTURED_OR_CONTROL = re.compile(
    "(?i)control|cell line|xenograft|organoid|neurosphere|cancer model|reprogrammed|immortalized"
    "|adherent suspension"
)
# The categories of annotation that put a sample's identity, class or measurement in doubt.
_DISQUALIFYING = re.compile(
    "(?i)flagged (DNU|low quality)|QC failed|class but appears|incorrect|mismatch|identity unknown"
    "|withdrew consent|duplicate|compromised|qualified in error"
)
_PRIOR_THERAPY = re.compile("(?i)neoadjuvant therapy|prior treatment")
_TUMOUR_TYPES = {"Primary": "Primary Tumor", "Recurrence": "Recurrent Tumor", "Metastatic": "Metastatic"}


def described(file: Record) -> Record:
    """A file's row. `unfit` says why it is no part of a cohort, and is empty for most."""
    case = file["cases"][0]
    # Some programmes pool several samples of one tissue into one file.
    samples = sorted(case["samples"], key=lambda sample: sample["submitter_id"])
    aliquots = [
        aliquot["submitter_id"]
        for portion in samples[0].get("portions", [])
        for analyte in portion.get("analytes", [])
        for aliquot in analyte.get("aliquots", [])
    ]
    material, annotations = _material(samples[0]), _annotations(file)
    categories = sorted({annotation["category"] for annotation in annotations})
    doubts = [
        f"the GDC's annotation {annotation['category']!r}"
        for annotation in annotations
        if annotation.get("classification") == "Redaction" or _DISQUALIFYING.search(annotation["category"])
    ]
    return {
        **{key: file[key] for key in FILE_FIELDS},
        "sample": "+".join(sample["submitter_id"] for sample in samples),
        "aliquot": max(aliquots, default=""),
        "patient": case["submitter_id"],
        "project": case["project"]["project_id"],
        **material,
        "unfit": material["unfit"] or min(doubts, default=""),
        "annotations": "; ".join(categories),
        "prior_therapy": "yes" if any(map(_PRIOR_THERAPY.search, categories)) else "no",
        **_follow_up(case),
    }


def _material(sample: Record) -> Record:
    """`sample_type` is deprecated, so where it is absent it is made from the fields that replace it."""
    sample_type, tissue_type, specimen, descriptor, preservation = (
        sample.get(field) or "" for field in _SAMPLE_FIELDS
    )
    tissue = {"tumor": "tumour", "normal": "normal"}.get(tissue_type.lower())
    if tissue is None and "normal" in sample_type.lower():
        tissue = "normal"
    elif tissue is None and re.search("(?i)tumor|metasta|primary|cancer", sample_type):
        tissue = "tumour"
    unfit = "" if tissue else "being neither tumour nor normal"
    if _CULTURED_OR_CONTROL.search(f"{sample_type}|{specimen}|{descriptor}"):
        unfit = "being cultures, xenografts or controls"
    if sample_type.lower() in ("", "unknown", "not reported"):
        tumour_type = _TUMOUR_TYPES.get(descriptor, f"{descriptor} Tumor")
        sample_type = (tumour_type if tissue == "tumour" else f"{specimen} Normal").strip()
    return {
        "tissue": tissue,
        "sample_type": sample_type,
        "specimen_type": specimen,
        "tumor_descriptor": descriptor,
        "is_ffpe": preservation == "FFPE",
        "unfit": unfit,
    }


def _lineage(record: Record) -> Iterator[Record]:
    """A file, and the case, samples, portions, analytes and aliquots that it was made from."""
    yield record
    for level in _LINEAGE:
        for part in record.get(level) or []:
            yield from _lineage(part)


def _annotations(file: Record) -> list[Record]:
    """Those in force. A case may also list those of its other samples, which say nothing of this file."""
    lineage = list(_lineage(file))
    own = {None, *(record.get("submitter_id") for record in lineage)}
    return [
        annotation | {"category": annotation.get("category") or "General"}
        for record in lineage
        for annotation in record.get("annotations") or []
        if annotation.get("status") != "Rescinded" and annotation.get("entity_submitter_id") in own
    ]


def _follow_up(case: Record) -> Record:
    """The last contact is the latest of all diagnoses and follow-ups, as in the GDC's survival plots."""
    demographic = case.get("demographic") or {}
    status = (demographic.get("vital_status") or "").capitalize()
    contacts = [
        *(diagnosis.get("days_to_last_follow_up") for diagnosis in case.get("diagnoses") or []),
        *(visit.get("days_to_follow_up") for visit in case.get("follow_ups") or []),
    ]
    return {
        "vital_status": status if status in ("Alive", "Dead") else None,
        "days_to_death": _latest([demographic.get("days_to_death")]),
        "days_to_last_follow_up": _latest(contacts),
    }


def _latest(days: list[float | None]) -> str | None:
    """A day before the index date is no follow-up."""
    known = [day for day in days if day is not None and day >= 0]
    return f"{max(known):g}" if known else None
