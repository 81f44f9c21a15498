"""The real metabolomics cohorts as train and test features, with all preprocessing fitted on the first."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from oncoflow import read_layer
from oncoflow.assays import assay_of, options_of
from oncoflow.cohort import Design

MENDEZ = ("MTBLS90", "MTBLS161", "MTBLS547", "ST000369", "ST001047")
COHORTS = (*MENDEZ, "crc_serum", "rcc_urine")


class Split(NamedTuple):
    train: np.ndarray
    train_cases: np.ndarray
    test: np.ndarray
    test_cases: np.ndarray


class Task(NamedTuple):
    """Raw values, which samples are cases, and the layer's keys as params.yaml would give them."""

    values: pd.DataFrame
    cases: pd.Series
    layer: dict[str, str]

    def split(self, train: pd.Index, test: pd.Index) -> Split:
        options = options_of(self.layer["kind"]).model_validate({"path": "", **self.layer})
        labels = self.cases[train].astype(str).astype("category")
        design = Design(labels, train.to_series(), pd.DataFrame(index=train))
        featurizer = assay_of(options.kind).featurizer(options, options.default_views(), 0)
        featurizer.fit(self.values.loc[train], design)
        features = featurizer.transform(featurizer.conform(self.values), options.default_views()[0])
        return Split(
            *(part.loc[rows].to_numpy() for rows in (train, test) for part in (features, self.cases))
        )

    def splits(self, seeds: Iterable[int]) -> Iterator[Split]:
        """A stratified third is held out, as by Mendez et al."""
        for seed in seeds:
            yield self.split(
                *train_test_split(self.values.index, test_size=1 / 3, stratify=self.cases, random_state=seed)
            )


def task(data: Path, name: str) -> Task:
    folder = data / "nmr" / name
    if name in MENDEZ:
        return _workbook(data / "nmr" / "mendez2019" / f"{name}.xlsx")
    if name == "crc_serum":
        path, biofluid = folder / "colorectal_cancer_nmr.csv", "serum"
        labels = pd.read_csv(path, index_col=0)["classification"].str.strip().rename(str)
        cases = labels[labels != "Polyp"] == "Colorectal Cancer"
    else:
        path, biofluid = folder / "spectra_0.002ppm.tsv.gz", "urine"
        sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample_id")
        cases = sheet.loc[sheet["in_paper_cohort"] == 1, "group"] == "RCC"
    values = read_layer(path, kind="nmr", samples=cases.index, biofluid=biofluid)
    return Task(values.loc[cases.index], cases, {"kind": "nmr", "biofluid": biofluid})


def published_split(data: Path, name: str) -> tuple[pd.Index, pd.Index]:
    """The training and test samples of Mendez et al., in the workbook's order."""
    table = pd.read_csv(data / "nmr" / "mendez2019" / "splits.tsv", sep="\t", dtype=str)
    parts = table[table["dataset"] == name].set_index("Idx")["set"]
    return parts.index[parts == "train"], parts.index[parts == "test"]


def _workbook(path: Path) -> Task:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of Excel extensions
        sheets = pd.read_excel(path, sheet_name=["Data", "Peak"], na_values=[-99, ".", " "])
    table, peaks = sheets["Data"].set_index("Idx").rename(index=str), sheets["Peak"]
    if "QC_RSD" in peaks:
        peaks = peaks[(peaks["QC_RSD"] < 20) & (peaks["Perc_missing"] < 10)]
    table = table[table["Class"].isin([0, 1, "HE", "GC"])]
    return Task(
        table[peaks["Name"]].astype(float),
        table["Class"].isin([1, "GC"]),
        {"kind": "table", "transform": "log"},
    )
