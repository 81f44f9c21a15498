"""The NMR assay's accuracy: `python -m benchmarks.quality.nmr [--seed N]`.

Planted metabolites found in simulated serum; FIDs against their published processing; and the default
preprocessing under a logistic regression on the real cohorts.
"""

import argparse
import secrets
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.harness import real_data
from oncoflow import PSOBagPLSDA, PSOBagTrees, read_layer
from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.nmr.assay import ASSAY
from oncoflow.assays.nmr.axis import Axis, averaged, label_ends
from oncoflow.assays.nmr.options import Options
from oncoflow.assays.nmr.simulate import EFFECT, PLANTED, SPREAD, simulate_serum
from oncoflow.cohort import Design, Layer
from oncoflow.notices import collect_notices
from oncoflow.tables.sheets.sheet import read_sheet


def design_of(labels: pd.Series) -> Design:
    """One sample a patient; the class that comes first in the alphabet is the positive one."""
    classes = pd.CategoricalDtype(sorted(set(labels), reverse=True))
    return Design(labels.astype(classes), labels.index.to_series(), pd.DataFrame(index=labels.index))


def featurizer_for(**options):
    return ASSAY.featurizer(Options(kind="nmr", path=Path(), **options), ["features"], 0)


def findings_of(featurizer, values: pd.DataFrame, labels: pd.Series, importance=np.nan) -> LayerFindings:
    markers = featurizer.markers_.assign(
        importance=importance, importance_frequency=np.nan, selection_frequency=np.nan
    )
    return LayerFindings("nmr", None, Layer(values), design_of(labels), featurizer, markers, [])


def planted_found(seed: int) -> dict[str, dict[str, float]]:
    """For each source of importance: the planted among the first fifteen named, and the errors made."""
    spectra, labels = simulate_serum(160, seed)
    featurizer = featurizer_for().fit(spectra, design_of(labels))
    features = featurizer.transform(featurizer.conform(spectra), "features")
    importances = {
        "psobag_plsda": PSOBagPLSDA(random_state=seed).fit(features, labels).feature_importances_,
        "psobag_ct": PSOBagTrees(random_state=seed).fit(features, labels).feature_importances_,
        "no model": np.nan,
    }
    tables = {
        name: ASSAY.tables(findings_of(featurizer, spectra, labels, part))
        for name, part in importances.items()
    }
    return {name: _judged(table["metabolites.csv"]) for name, table in tables.items()}


def _judged(table: pd.DataFrame) -> dict[str, float]:
    truth = table["metabolite"].map(PLANTED) * EFFECT * SPREAD
    called = table["assignment"] != "not significant"
    return {
        "found": truth[:15].notna().sum(),
        "false, ambiguous": (truth.isna() & (table["assignment"] == "ambiguous")).sum(),
        "false, otherwise": (truth.isna() & called & (table["assignment"] != "ambiguous")).sum(),
        "log fold change error": (np.log(table["fold_change"]) - truth)[called].abs().median(),
    }


def fid_correlations(folder: Path) -> pd.DataFrame:
    """Each spectrum's r with the published one outside 4.5-5.1 ppm: as read, and moved by up to 0.005 ppm."""
    published = read_layer(folder / "pepsnmr_processed_500bins.tsv.gz", kind="nmr").iloc[:, ::-1]
    ours = read_layer(folder / "bruker_32.tar.xz", kind="nmr", samples=published.index).iloc[:, ::-1]
    source, bins = (Axis.of(label_ends(table.columns)) for table in (ours, published))
    dry, moves = ~bins.touches([(4.5, 5.1)]), np.arange(-5, 6)[:, None] / 1000
    rows = {}
    for sample, spectrum in ours.iterrows():
        binned = averaged(np.tile(spectrum.to_numpy(), (len(moves), 1)), source, bins.take(dry), moves)
        correlations = np.corrcoef(published.loc[sample, dry], binned)[0, 1:]
        rows[sample] = {"as read": correlations[5], "best shift": correlations.max()}
    return pd.DataFrame(rows).T


def nested_auc(values: pd.DataFrame, labels: pd.Series, biofluid: str, seed: int) -> float:
    """The mean over 5 x 5 folds, with the featurizer fitted in each."""
    aucs = []
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=seed).split(
        values, labels
    ):
        featurizer = featurizer_for(biofluid=biofluid).fit(values.iloc[train], design_of(labels.iloc[train]))
        features = featurizer.transform(featurizer.conform(values), "features")
        model = LogisticRegression(max_iter=1000).fit(features.iloc[train], labels.iloc[train])
        aucs.append(roc_auc_score(labels.iloc[test], model.decision_function(features.iloc[test])))
    return float(np.mean(aucs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    seed = parser.parse_args().seed
    judged = pd.concat(pd.DataFrame(planted_found(seed + number)).T for number in range(20)).groupby(level=0)
    print(f"Planted metabolites among the first 15, simulated, means over seeds {seed} to {seed + 19}")
    print(judged.mean().round(2).assign(fewest_found=judged["found"].min()).to_string(), end="\n\n")

    data = real_data() / "nmr"
    correlations = fid_correlations(data / "serum_cpmg_fids")
    print("Correlation of 32 processed FIDs with the published spectra")
    print(
        correlations.agg(["median", "min"]).T.round(4).assign(at_least_098=(correlations >= 0.98).sum()),
        end="\n\n",
    )

    crc = data / "crc_serum" / "colorectal_cancer_nmr.csv"
    crc_labels = read_sheet(crc).query("classification != 'Polyp'").set_index("sample_id")["classification"]
    rcc_labels = (
        read_sheet(data / "rcc_urine" / "samples.tsv")
        .query("in_paper_cohort == '1'")
        .set_index("sample_id")["group"]
    )
    for path, labels, biofluid in [
        (crc, crc_labels, "serum"),
        (data / "rcc_urine" / "spectra_0.002ppm.tsv.gz", rcc_labels, "urine"),
    ]:
        values = read_layer(path, kind="nmr", samples=labels.index).loc[labels.index]
        print(f"{path.parent.name}: AUC {nested_auc(values, labels, biofluid, seed):.3f}")


if __name__ == "__main__":
    with collect_notices():
        main()
