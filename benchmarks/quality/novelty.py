"""How often the status is right: `python -m benchmarks.quality.novelty [--seed N] [PART...]`."""

import argparse
import tarfile
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import example_study, real_data
from oncoflow import fit_study
from oncoflow.ingest.join import read_cohort
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.scoring.pipeline import FittedPipeline

# What was scored, and the scores.
Trials = Iterator[tuple[str, pd.DataFrame]]


def trained(values: pd.DataFrame, labels: pd.Series, kind: str = "table", **options: str) -> FittedPipeline:
    sheet = pd.DataFrame({"sample": values.index, "label": labels[values.index].to_numpy()})
    positive = {"positive": labels.max()} if labels.nunique() == 2 else {}
    study = {
        "samples": {"data": sheet, "id": "sample", "label": "label", **positive},
        "layers": {"x": {"kind": kind, "data": values, **options}},
        "models": ["logistic"],
        "tuning": {"trials": 0},
    }
    return fit_study(study, workers=1, progress=False).model


def scored(model: FittedPipeline, values: pd.DataFrame, labels: pd.Series | None = None) -> pd.DataFrame:
    scores = score_batch(model, {"x": values}).scores
    if labels is None:
        return scores
    sets = scores["plausible"].fillna("").str.split("; ")
    return scores.assign(
        covered=[label in own for label, own in zip(labels[values.index], sets, strict=True)]
    )


def labelled(stem: str) -> tuple[pd.DataFrame, pd.Series]:
    values = pd.read_csv(real_data() / f"{stem}.csv.gz", index_col=0)
    labels = pd.read_csv(real_data() / f"{stem}_samples.csv", index_col=0)["label"].dropna()
    return values.loc[labels.index], labels


def rotation(rng: np.random.Generator) -> Trials:
    """Every fourth of 31 tumour types is left out in turn, and 70% of the other samples train."""
    values, labels = labelled("many/many_tcga_mirna/tcga_31types")
    values, types = np.log2(values + 1), sorted(set(labels))
    for start in range(4):
        unseen = labels.isin(types[start::4])
        train = labels[~unseen].groupby(labels).sample(frac=0.7, random_state=rng).index
        model = trained(values.loc[train], labels)
        # In one batch with the known types, so that the unseen ones cannot be flagged as a shifted batch.
        scores = scored(model, values.drop(train), labels).set_index("sample")
        yield "31 types: known", scores[~unseen[scores.index]]
        yield "31 types: unseen", scores[unseen[scores.index]].drop(columns="covered")


def kidney(rng: np.random.Generator) -> Trials:
    folder = real_data() / "isomir"
    sheet = pd.read_csv(folder / "tcga_kidney_mirna/labels.tsv", sep="\t", index_col=0)
    counts = pd.read_csv(folder / "tcga_kidney_mirna/counts.tsv.gz", sep="\t", index_col=0)
    counts = counts if counts.index.isin(sheet.index).any() else counts.T
    with tarfile.open(folder / "tcga_hnsc_isoforms/mirnas.tar.xz") as archive:
        files = (member for member in archive if member.name.endswith("quantification.txt"))
        foreign = pd.DataFrame(
            {
                f"hnsc{number}": pd.read_csv(archive.extractfile(file), sep="\t", index_col=0)["read_count"]
                for number, file in enumerate(files)
            }
        ).T
    # On the miRNAs that both releases of miRBase name, or every sample would be flagged for its coverage.
    counts = counts[counts.columns.intersection(foreign.columns)]
    is_ga = sheet["machine"].str.contains("Genome Analyzer")
    train = sheet[~is_ga].drop_duplicates("patient").sample(frac=0.8, random_state=rng)
    others = sheet[~sheet["patient"].isin(train["patient"])]
    model = trained(counts.loc[train.index], sheet["class4"], "isomir")
    yield "kidney: HiSeq", scored(model, counts.loc[others.index[~is_ga[others.index]]], sheet["class4"])
    yield "kidney: Genome Analyzer", scored(model, counts.loc[sheet.index[is_ga]])
    yield "kidney: head and neck", scored(model, foreign)


def lung(rng: np.random.Generator) -> Trials:
    study, folder = example_study("lung_gcms", "lung_gcms"), real_data() / "nmr/lung_gcms"
    cohort = read_cohort(study.samples, study.layers)
    values, labels = cohort.layers["gcms"].values, cohort.design.labels.astype(str)
    model = trained(values, labels, transform="log")
    for marker in model.views[0].markers.index[:5]:
        yield "lung: a leading marker x1,000", scored(model, values.assign(**{marker: 1000 * values[marker]}))
    yield "lung: values x1.5", scored(model, 1.5 * values)
    second = read_new_samples(model, {"x": folder / "sample_metabolites_test.txt"})["x"]
    sheet = pd.read_csv(folder / "sample_factors_test.txt", sep="\t", index_col="Sample_name")
    controls = sheet.index[(sheet["Organ"] == "Serum") & (sheet["Health_State"] == "Healthy")]
    # On the features that both cohorts have, or every sample would be flagged for its coverage.
    model = trained(
        values[values.columns.intersection(second.dropna(axis=1, how="all").columns)], labels, transform="log"
    )
    for size in [1, 3, 9] * 20:
        batch = second.loc[rng.choice(controls, size, replace=False)]
        yield f"lung: controls of the second cohort, {size} at a time", scored(model, batch)


def ordinary(rng: np.random.Generator) -> Trials:
    """Each cohort of the families that span laboratories: 70% trains, up to 150 samples."""
    for file in sorted(real_data().glob("across/*/*.csv.gz")):
        values, labels = labelled(f"across/{file.parent.name}/{file.name.removesuffix('.csv.gz')}")
        if labels.value_counts().min() < 10:
            continue
        values = values.sample(min(values.shape[1], 2000), axis=1, random_state=rng)
        train = labels.groupby(labels).sample(frac=min(0.7, 150 / len(labels)), random_state=rng).index
        logged = {"transform": "log"} if values.min(axis=None) >= 0 and values.max(axis=None) > 100 else {}
        model, new = trained(values.loc[train], labels, **logged), values.drop(train)
        yield "own cohort: one batch", scored(model, new, labels)
        for _, own in new.groupby(labels):
            yield "own cohort: batches of one class", scored(model, own)
            yield "own cohort: three of one class", scored(model, own[:3])


def simulated(rng: np.random.Generator) -> Trials:
    """Small cohorts, whose features share a factor. Unlogged ones have heavy tails."""
    for count, width, classes, unlogged, gaps in [
        (24, 5, 2, False, 0),
        (40, 5, 3, True, 0),
        (40, 200, 3, False, 0.1),
        (60, 200, 2, True, 0),
        (30, 20_000, 3, False, 0),
    ]:
        name = (
            f"simulated {count} x {width:,}, {classes} classes"
            + unlogged * ", unlogged"
            + bool(gaps) * ", gaps"
        )
        for _ in range(10 if width < 1000 else 2):
            labels = pd.Series([f"c{at % classes}" for at in range(count + 120)]).rename("s{:03}".format)
            effects = rng.normal(size=(classes, width)) * (np.arange(width) < 50)
            logs = rng.normal(size=(len(labels), width)) + 0.5 * rng.normal(size=(len(labels), 1))
            logs += effects[pd.factorize(labels)[0]]
            values = pd.DataFrame(np.exp(0.8 * logs) if unlogged else 10 + logs, labels.index).add_prefix("f")
            values = values.mask(rng.random(values.shape) < gaps)
            model, new = trained(values[:count], labels), values[count:]
            for batch in new[:1], new[1:3], new[3:18:classes], new[18:60:classes], new[60:]:
                yield name, scored(model, batch, labels)


def main() -> None:
    parts = {part.__name__: part for part in (rotation, kidney, lung, ordinary, simulated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Samples | Number | Not ok | Unlike training | In a shifted batch | No call | Sets cover |")
    print("|---" * 7 + "|")
    for part in arguments.parts or parts:
        trials = parts[part](np.random.default_rng(arguments.seed))
        rows = pd.concat(scores.assign(trial=name) for name, scores in trials)
        for name, own in rows.groupby("trial", sort=False):
            status = own["status"]
            shares = [status != "ok", *map(status.str.contains, ["unlike", "adapt", "not scored"])]
            cells = [f"{share.mean():.3f}" for share in shares]
            covered = (
                f"{own['covered'].mean():.3f}" if "covered" in own and own["covered"].notna().all() else ""
            )
            print(f"| {name} | {len(own)} | {' | '.join(cells)} | {covered} |", flush=True)


if __name__ == "__main__":
    main()
