"""A layer's markers against the sets of its GMT file."""

from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays.contract import LayerFindings
from oncoflow.cohort import Design
from oncoflow.statistics.enrichment import enrichment
from oncoflow.tables.sheets.gmt import read_gmt

ENRICHMENT = "enrichment.csv"
FEWEST_MEMBERS, MOST_MEMBERS = 3, 500
# Between the genes of a probe, and between the candidate metabolites of a peak.
_SEPARATOR = r";| / "


def with_enrichment(found: LayerFindings, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The assay's tables, and one more if the layer names `sets`."""
    path = found.options.sets
    return tables | {ENRICHMENT: enrichment_table(found, tables, path)} if path else tables


def enrichment_table(found: LayerFindings, tables: dict[str, pd.DataFrame], path: Path) -> pd.DataFrame:
    """The most significant set first. It is empty where no set has enough members that were tested."""
    sets, (tests, levels) = read_gmt(path), _tested(found, tables)
    members = _members(tests, set().union(*sets.values()))
    called = found.markers.loc[found.markers["selected"].astype(bool), "marker"]
    members = members.assign(is_marker=members["feature"].isin(called))
    genes = members.groupby("key").agg(
        name=("name", "first"),
        best=("feature", "first"),
        probes=("feature", "nunique"),
        is_marker=("is_marker", "any"),
    )
    place = {key: at for at, key in enumerate(genes.index)}
    positions = {
        name: np.array(sorted(place[key] for key in own if key in place)) for name, own in sets.items()
    }
    most = min(MOST_MEMBERS, len(genes) - 1)
    positions = {name: own for name, own in positions.items() if FEWEST_MEMBERS <= len(own) <= most}
    if not positions:
        return pd.DataFrame(columns=["set", "measured", "markers", "expected", "p_value", "q_value", "names"])
    is_marker, names = genes["is_marker"].to_numpy(), genes["name"].to_numpy()
    residuals = _residuals(levels[genes["best"]], found.design)
    table = enrichment(is_marker, genes["probes"].to_numpy(), residuals, positions)
    table["names"] = ["; ".join(names[own[is_marker[own]]]) for own in positions.values()]
    return table.sort_values("p_value", kind="stable").reset_index()


def _tested(found: LayerFindings, tables: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every feature that could have become a marker, best first, and the values of those features."""
    values = found.layer.values
    for table in tables.values():
        if "p_value" in table and len(table) and table.iloc[:, 0].isin(values.columns).all():
            return table.set_index(table.columns[0]).dropna(subset="p_value"), values
    views = list(found.markers["view"].unique())
    features = pd.concat(found.featurizer.features(values, views).values(), axis="columns")
    tests = found.markers.sort_values("q_value", kind="stable").drop_duplicates("marker").set_index("marker")
    return tests.dropna(subset="q_value"), features.loc[:, ~features.columns.duplicated()]


def _members(tests: pd.DataFrame, known: set[str]) -> pd.DataFrame:
    """A row for each feature and gene, under whichever of the features' names the sets use most."""
    namings = []
    for names in [
        *(tests[column] for column in ("gene", "name") if column in tests),
        tests.index.to_series(),
    ]:
        each = names.dropna().astype(str).str.split(_SEPARATOR, regex=True).explode().str.strip()
        each = each[each != ""]
        namings.append(
            pd.DataFrame({"feature": each.index, "name": each.array, "key": each.str.casefold().array})
        )
    return max(namings, key=lambda naming: len(known.intersection(naming["key"])))


def _residuals(levels: pd.DataFrame, design: Design) -> np.ndarray:
    """Ranks, less the classes' means and less what all features share, such as a library's depth."""
    ranks = np.nan_to_num(levels.rank(pct=True).to_numpy(dtype=float), nan=0.5)
    explained = np.column_stack([pd.get_dummies(design.labels).to_numpy(dtype=float), ranks.mean(axis=1)])
    return ranks - explained @ np.linalg.lstsq(explained, ranks)[0]
