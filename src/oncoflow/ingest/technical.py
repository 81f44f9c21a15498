"""The technical facts about samples that params.yaml does not name: site, plate, date, run and the like."""

import re
from collections.abc import Iterator

import pandas as pd

from oncoflow.config.samples import Samples
from oncoflow.ingest.headings import heads_technical
from oncoflow.ingest.patients import could_be_ids, same_grouping
from oncoflow.ingest.sheet import folded
from oncoflow.notices import notify
from oncoflow.tables.files.spelling import NO_MEASUREMENT
from oncoflow.tables.files.vocabulary import words_of
from oncoflow.tables.sheets.sample_ids import tcga_patient

_BARCODE = (
    r"^TCGA[-.](?P<site>\w\w)[-.]\w{4}(?:[-.](?P<type>\d\d)[A-Z]?(?:[-.]\d\d[A-Z][-.](?P<plate>\w{4}))?)?"
)
_ORGAN = re.compile(
    r"\b(lung|liver|breast|colon|rectum|brain|bone|skin|lymph|node|ovary|omentum|peritoneum|kidney|pancreas"
    r"|stomach|prostate|bladder|tongue|oral|larynx|\w*pharynx|blood|primary|metasta\w+|tumou?r|left|right)\b"
)
_DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%d-%b-%Y",
    "%b %d %Y",
)
_SAMPLES_IN_A_PERIOD = 8
_MOST_PERIODS = 10
_SITES_IN_A_STUDY = 5


def technical_columns(
    columns: list[pd.Series], barcodes: dict[str, pd.Series], labels: pd.Series, settings: Samples
) -> pd.DataFrame:
    """A column of text for each fact, with gaps. `barcodes` has each layer's own ids for the samples.

    Left out are those that group the samples as the batch, a covariate or an earlier one does, and those
    that are the label by another name.
    """
    named = {folded(name) for name in (settings.batch, *settings.covariates) if name}
    seen = [column for column in columns if folded(str(column.name)) in named]
    named |= {folded(name) for name in (*settings.outcome_columns, settings.split, settings.patient) if name}
    headed = [
        _periods(column.mask(column.map(folded, na_action="ignore").isin(NO_MEASUREMENT)))
        for column in columns
        if heads_technical(str(column.name))
        and folded(str(column.name)) not in named
        and (could_be_ids(column) or "date" in words_of(str(column.name)))
        and not _restates(column, labels)
    ]
    fields = labels.index.to_series().str.extract(_BARCODE)
    if _sites_are_studies(fields, labels):
        seen.append(fields["site"])
        notify(
            "The site in TCGA barcodes is not audited: each study has its own codes, and so has each class."
        )
    found: dict[str, pd.Series] = {}
    for column in [*headed, fields["site"].rename("TCGA site"), *_plates(columns, barcodes)]:
        is_new = not any(
            other[column.notna()].notna().all() and same_grouping(column, other) for other in seen
        )
        if is_new and 1 < column.nunique() < column.count():
            found[f"{column.name} ({len(found) + 1})" if column.name in found else str(column.name)] = column
            seen.append(column)
    return pd.DataFrame(found, index=labels.index, dtype=object)


def _plates(columns: list[pd.Series], barcodes: dict[str, pd.Series]) -> Iterator[pd.Series]:
    """Each assay of a sample is run on a plate of its own."""
    in_sheet = {
        str(column.name): column for column in columns if any(map(tcga_patient, column.dropna().head(1)))
    }
    for name, ids in [*barcodes.items(), *in_sheet.items()]:
        yield ids.str.extract(_BARCODE)["plate"].rename(f"TCGA plate of {name}")


def _sites_are_studies(fields: pd.DataFrame, labels: pd.Series) -> bool:
    """A hospital has another code in each TCGA study, so where the classes are studies, codes restate them.

    Within one study, many sites would not all keep to one class of tumour; a few might.
    """
    is_tumour = fields["site"].notna() & ~(fields["type"].fillna("01") >= "10")
    classes = labels[is_tumour].groupby(fields["site"]).nunique()
    return 2 <= labels[is_tumour].nunique() <= len(classes) / _SITES_IN_A_STUDY and classes.max() == 1


def _restates(column: pd.Series, labels: pd.Series) -> bool:
    """Whether it words the label or the organ. Merely agreeing with the label is the worst confounding."""
    heading, values = words_of(str(column.name)), column.dropna().map(words_of)
    if heading == "cohort" and same_grouping(column, labels):
        return True
    if heading.endswith("site") and 2 * sum(map(bool, map(_ORGAN.search, values))) > len(values):
        return True
    in_label = [
        len(value) > 1
        and not value.isdigit()
        and set(value.split()) - {"tcga"} <= set(words_of(label).split())
        for value, label in zip(values, labels[values.index], strict=True)
    ]
    return 2 * sum(in_label) > len(in_label)


def _periods(column: pd.Series) -> pd.Series:
    """Dates and run orders that few samples share, cut into stretches of equally many samples."""
    known = column.dropna()
    if 3 * known.nunique() <= len(known):
        return column
    readings = [
        pd.to_numeric(known.str.replace(r"^[^\W\d]*[-_ ]?", "", regex=True), errors="coerce"),
        pd.to_datetime(known, format="ISO8601", errors="coerce", utc=True),
        *(
            pd.to_datetime(known, format=form, errors="coerce", exact=False)
            for form in (*_DATE_FORMATS, *(form.replace("Y", "y") for form in _DATE_FORMATS[2:]))
        ),
    ]
    times = max(readings, key=pd.Series.count).dropna().sort_values(kind="stable")
    # Accessions such as SRR123 are numbered too, but in the order of their submission, often class by class.
    if 2 * len(times) <= len(known) or known.str.fullmatch(r"[SED]RR\d+").all():
        return column
    count = min(max(len(times) // _SAMPLES_IN_A_PERIOD, 2), _MOST_PERIODS)
    periods = known[times.index].groupby((times.rank(method="min") - 1) * count // len(times))
    return (periods.transform("first") + " to " + periods.transform("last")).reindex(column.index)
