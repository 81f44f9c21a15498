"""Reading each study's files with pandas, and the in-fold steps that come before its classifier."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.usual.isoforms import TYPES, pandas_loop

# For each feature set: its table, and a function that makes its unfitted steps.
FeatureSets = dict[str, tuple[pd.DataFrame, Callable[[], Any]]]


def feature_sets(layers: dict[str, dict]) -> FeatureSets:
    if "dna" in layers:
        return _methylation(layers["rna"], layers["dna"])
    return _isomir(layers["mirna"]) if "mirna" in layers else _nmr(layers["nmr"])


def _log_cpm(counts: pd.DataFrame, depth: pd.Series) -> pd.DataFrame:
    return np.log2(counts.div(depth, axis=0) * 1e6 + 1)


def _methylation(rna: dict, dna: dict) -> FeatureSets:
    counts, betas = (pd.read_csv(layer["path"], sep="\t", index_col=0) for layer in (rna, dna))
    probes = pd.read_csv(dna["annotation"], sep="\t", index_col=0).sort_values(["chr", "pos"])
    probes = probes[~probes["chr"].isin(["chrX", "chrY"])]
    run = (~probes["pos"].diff().between(0, 1000)).cumsum()
    run = run[run.map(run.value_counts()) >= 3]
    tables = {
        "genes": counts.T if rna.get("scale") == "log" else _log_cpm(counts.T, counts.sum()),
        "loci": betas.loc[probes.index].T,
        "regions": betas.groupby(run).mean().T.add_prefix("region"),
    }

    def selected(table: pd.DataFrame) -> Any:
        keep = SelectKBest(k=min(100, table.shape[1]))
        return make_pipeline(SimpleImputer(), VarianceThreshold(), keep, StandardScaler())

    def joined() -> Any:
        return make_column_transformer(*((selected(table), list(table)) for table in tables.values()))

    singles = {name: (table, lambda table=table: selected(table)) for name, table in tables.items()}
    return singles | {"integrated": (pd.concat(tables.values(), axis=1), joined)}


def _isomir(layer: dict) -> FeatureSets:
    if not (folder := Path(layer["path"])).is_dir():
        shutil.unpack_archive(folder, folder := Path("unpacked"), filter="data")
    counts = pandas_loop(folder, Path(layer["file_sheet"]), Path(layer["annotation"]))
    mirnas = counts.columns.str.split("|").str[0]
    totals, depth = counts.T.groupby(mirnas).sum().T, counts.sum(axis=1)
    # The miRNAs that oncoflow keeps: one read in a million, in a twentieth of the samples.
    totals = totals.loc[:, totals.ge(depth / 1e6, axis=0).mean() >= 0.05]
    counts = counts.reindex(columns=[f"{name}|{kind}" for name in totals for kind in TYPES], fill_value=0)
    tables = {"totals": totals.add_suffix("|total"), "isoforms": counts.join(totals.add_suffix("|total"))}
    return {
        name: (_log_cpm(table, depth), lambda: StandardScaler().set_output(transform="pandas"))
        for name, table in tables.items()
    }


class _QuotientNormaliser(TransformerMixin, BaseEstimator):
    def fit(self, spectra: pd.DataFrame, labels: object = None) -> "_QuotientNormaliser":
        self.reference_ = np.median(spectra, axis=0)
        return self

    def transform(self, spectra: pd.DataFrame) -> np.ndarray:
        strong = self.reference_ > np.median(self.reference_)
        dilution = np.median(spectra.to_numpy()[:, strong] / self.reference_[strong], axis=1, keepdims=True)
        return np.arcsinh(spectra.to_numpy() / dilution / np.median(self.reference_))


def _nmr(layer: dict) -> FeatureSets:
    spectra = pd.read_csv(layer["path"], sep="\t", index_col=0).select_dtypes("number")
    spectra = spectra.set_axis(spectra.columns.astype(float), axis=1).sort_index(axis=1)
    ppm = spectra.columns.to_numpy()
    if layer["biofluid"] == "urine":  # which comes referenced to its standard
        kept = spectra.loc[:, (ppm > 0.5) & (ppm < 9.5) & ~((ppm > 4.5) & (ppm < 6.1))]
    else:
        # The glucose doublet is put at 5.233 ppm.
        errors = spectra.T.rolling(9, center=True).mean().loc[5.17:5.265].idxmax() - 5.233
        moved = pd.DataFrame(
            [np.interp(ppm, ppm - errors[id_], row) for id_, row in spectra.iterrows()], spectra.index, ppm
        )
        water, urea = (ppm > 4.5) & (ppm < 5.1), (ppm > 5.5) & (ppm < 6)
        kept = moved.loc[:, (ppm > 0.5) & (ppm < 9) & ~water & ~urea]
    buckets = kept.T.groupby(kept.columns.to_numpy().round(2)).mean().T.rename(columns=str)
    return {"nmr": (buckets, lambda: make_pipeline(_QuotientNormaliser(), StandardScaler()))}
