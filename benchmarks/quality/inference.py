"""Do the intervals cover, and do the tests hold their level and find what is there? All simulated.

`python -m benchmarks.quality.inference [--cohorts N] [--seed N] [TABLE...]`

The learners are nearest centroids, with or without marker selection inside the
fold: cheap enough to refit a million times, and as unstable as real ones where features outnumber samples.
The truth is the AUC of a fold's model on a fresh cohort, averaged over all cohorts.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from oncoflow.cohort import Design
from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.statistics.comparisons import paired_test
from oncoflow.statistics.intervals import NORMAL_QUANTILE
from oncoflow.statistics.metrics import auc
from oncoflow.statistics.permutation import p_value, permuted
from oncoflow.statistics.selection import corrected_for_selection

FOLDS = 5
PERMUTATIONS = 39
MARKERS = 5


@dataclass(frozen=True)
class Setting:
    """Layers of Gaussian features. In each, a few markers set the classes `separations` apart.

    A candidate learns from the layers that it lists, on the `keep` best features of the fold or on all.
    """

    patients: tuple[int, ...] = (100, 100)
    features: int = 50
    separations: tuple[float, ...] = (1.2,)
    candidates: tuple[tuple[int, ...], ...] = ((0,),)
    keep: int | None = None
    samples_each: int = 1
    repeats: int = 1

    @cached_property
    def patient_of(self) -> np.ndarray:
        return np.arange(sum(self.patients)).repeat(self.samples_each)

    @cached_property
    def labels(self) -> np.ndarray:
        return np.arange(len(self.patients)).repeat(self.patients)[self.patient_of]

    def draw(self, rng: np.random.Generator) -> list[np.ndarray]:
        """One cohort: the features of each candidate."""
        values = rng.standard_normal((sum(self.patients), len(self.separations), self.features))[
            self.patient_of
        ]
        if self.samples_each > 1:
            values = np.sqrt(0.7) * values + np.sqrt(0.3) * rng.standard_normal(values.shape)
        for position in range(1, len(self.patients)):
            markers = slice((position - 1) * MARKERS, position * MARKERS)
            values[self.labels == position, :, markers] += np.c_[list(self.separations)] / np.sqrt(MARKERS)
        return [values[:, layers].reshape(len(values), -1) for layers in self.candidates]

    def folds(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        of_patient = labels[:: self.samples_each]
        return (np.lexsort((rng.random(len(of_patient)), of_patient)).argsort() % FOLDS)[self.patient_of]


def fold_probabilities(
    values: np.ndarray, labels: np.ndarray, folds: np.ndarray, keep: int | None, scoring: np.ndarray
) -> np.ndarray:
    """Folds x scored samples x classes: what the model that left out each fold says of `scoring`."""
    members = (folds != np.arange(FOLDS)[:, None, None]) & (labels == np.arange(labels.max() + 1)[:, None])
    centroids = members / members.sum(axis=2, keepdims=True) @ values
    middle = centroids.mean(axis=1, keepdims=True)
    weights = centroids - middle
    if keep:
        strength = (weights**2).sum(axis=1, keepdims=True)
        weights = weights * (strength >= np.sort(strength)[..., [-keep]])
    offsets = (weights * (middle + weights / 2)).sum(axis=2, keepdims=True)
    odds = np.exp(weights @ scoring.T - offsets)
    return (odds / odds.sum(axis=1, keepdims=True)).transpose(0, 2, 1)


def out_of_fold(values: np.ndarray, labels: np.ndarray, folds: np.ndarray, keep: int | None) -> np.ndarray:
    return fold_probabilities(values, labels, folds, keep, values)[folds, np.arange(len(labels))]


def predictions_from(labels: np.ndarray, probabilities: np.ndarray, patients: np.ndarray) -> ClassPredictions:
    """`probabilities` is repeats x samples x classes."""
    return ClassPredictions(
        samples=pd.RangeIndex(len(labels)),
        labels=labels,
        classes=list(map(str, range(probabilities.shape[2]))),
        n_classes=probabilities.shape[2],
        probabilities=probabilities,
        called=probabilities.argmax(axis=2),
        patients=patients,
        n_patients=len(labels),
    )


def study(
    setting: Setting, rng: np.random.Generator
) -> tuple[list[ClassPredictions], list[ClassPredictions]]:
    """Each candidate's out-of-fold predictions, and those of one fold's model for a fresh cohort."""
    labels, patients = setting.labels, setting.patient_of
    folds = [setting.folds(labels, rng) for _ in range(setting.repeats)]

    def scored(repeats: list[np.ndarray]) -> ClassPredictions:
        return predictions_from(labels, np.array(repeats), patients)

    validated, tested = [], []
    for values, fresh in zip(setting.draw(rng), setting.draw(rng), strict=True):
        pooled = scored([out_of_fold(values, labels, repeat, setting.keep) for repeat in folds])
        validated.append(replace(pooled, fold_numbers=np.array(folds)))
        tested.append(scored([fold_probabilities(values, labels, folds[0], setting.keep, fresh)[0]]))
    return validated, tested


def coverage(setting: Setting, cohorts: int, rng: np.random.Generator) -> dict[str, str]:
    studies = [study(setting, rng) for _ in range(cohorts)]
    truth = np.mean([fresh[0].score for _, fresh in studies])
    found = [scored[0].estimate("auc") for scored, _ in studies]
    accuracies = [scored[0].estimate("accuracy") for scored, _ in studies]
    accuracy = np.mean([fresh[0].called == setting.labels for _, fresh in studies])
    values, errors = np.array([(one.value, one.variance**0.5) for one in found]).T
    return {
        "Expected AUC": f"{truth:.3f}",
        "Mean estimate": f"{values.mean():.3f}",
        "Coverage": _covered([one.interval() for one in found], truth),
        "DeLong's interval": f"{np.mean(abs(values - truth) <= NORMAL_QUANTILE * errors):.1%}",
        "Coverage of accuracy": _covered([one.interval() for one in accuracies], accuracy),
    }


def paired(setting: Setting, cohorts: int, rng: np.random.Generator) -> dict[str, str]:
    studies = [study(setting, rng) for _ in range(cohorts)]
    pairs = [[one.estimate("auc") for one in scored] for scored, _ in studies]
    tests = pd.DataFrame([paired_test([one], [other]) for one, other in pairs])
    plain = pd.DataFrame([paired_test(*([replace(one, dependence=1)] for one in pair)) for pair in pairs])
    critical = NORMAL_QUANTILE * tests["difference"].std()
    return {
        "Expected AUCs": "{:.3f}, {:.3f}".format(
            *np.mean([[one.score for one in fresh] for _, fresh in studies], axis=0)
        ),
        "Rejected": f"{(tests['p_value'] <= 0.05).mean():.1%}",
        "DeLong's test": f"{(plain['p_value'] <= 0.05).mean():.1%}",
        "With the variance known": f"{(tests['difference'].abs() > critical).mean():.1%}",
    }


def permutation(setting: Setting, cohorts: int, rng: np.random.Generator) -> dict[str, str]:
    design = Design(
        pd.Series(setting.labels),
        pd.Series(setting.patient_of),
        pd.DataFrame(index=range(len(setting.labels))),
    )

    def best(candidates: list[np.ndarray], labels: np.ndarray) -> float:
        folds = setting.folds(labels, rng)
        return max(auc(labels, out_of_fold(values, labels, folds, setting.keep)) for values in candidates)

    p_values, truths = [], []
    for _ in range(cohorts):
        candidates = setting.draw(rng)
        refits = [best(candidates, permuted(design, rng).labels.to_numpy()) for _ in range(PERMUTATIONS)]
        p_values.append(p_value(best(candidates, setting.labels), refits))
        truths.append(study(setting, rng)[1][0].score)
    return {
        "Expected AUC": f"{np.mean(truths):.3f}",
        "Rejected": f"{np.mean(np.array(p_values) <= 0.05):.1%}",
    }


def selection(setting: Setting, cohorts: int, rng: np.random.Generator) -> dict[str, str]:
    studies = [study(setting, rng) for _ in range(cohorts)]
    orders = [np.argsort([-one.score for one in scored]) for scored, _ in studies]
    ranked = [
        [scored[i].estimate("auc") for i in order] for (scored, _), order in zip(studies, orders, strict=True)
    ]
    corrected = [corrected_for_selection(candidates, seed=0) for candidates in ranked]
    truth = np.mean([fresh[order[0]].score for (_, fresh), order in zip(studies, orders, strict=True)])
    return {
        "Winner on fresh data": f"{truth:.3f}",
        "Uncorrected": f"{np.mean([candidates[0].value for candidates in ranked]):.3f}",
        "Corrected": f"{np.mean([value for value, *_ in corrected]):.3f}",
        "Coverage": _covered([(low, high) for _, low, high in corrected], truth),
        "Uncorrected coverage": _covered([candidates[0].interval() for candidates in ranked], truth),
    }


def _covered(intervals: list[tuple[float, float]], truth: float) -> str:
    return f"{np.mean([low <= truth <= high for low, high in intervals]):.1%}"


APART, OVERLAPPING, NESTED = ((0,), (1,)), ((0, 1), (0, 2)), ((0, 1), (0,))
TEN = tuple((layer,) for layer in range(10))
TABLES = {
    coverage: {
        "100 + 100 patients, 50 features, no signal": Setting(separations=(0,)),
        "100 + 100, 50 features, weak": Setting(separations=(0.6,)),
        "100 + 100, 50 features, moderate": Setting(),
        "100 + 100, 50 features, strong": Setting(separations=(2.5,)),
        "100 + 100, 50 features, nearly perfect": Setting(separations=(3.5,)),
        "100 + 100, 5 features": Setting(features=5),
        "20 + 20, 50 features": Setting((20, 20), separations=(1.6,)),
        "400 + 400, 20 features": Setting((400, 400), 20),
        "50 + 50, 300 features": Setting((50, 50), 300, (2,)),
        "50 + 50, the best 10 of 300 features": Setting((50, 50), 300, (2,), keep=10),
        "50 + 50, the best 5 of 100, markers barely detectable": Setting((50, 50), 100, (1.5,), keep=5),
        "150 + 15": Setting((150, 15), separations=(1.6,)),
        "30 + 30, three samples a patient": Setting((30, 30), separations=(1.6,), samples_each=3),
        "40 + 40 + 20, three classes": Setting((40, 40, 20), separations=(1.8,)),
        "50 + 50, three repeats": Setting((50, 50), repeats=3),
    },
    paired: {
        "Null: two layers of noise, 100 + 100": Setting(separations=(0, 0), candidates=APART),
        "Null: two equal layers, 100 + 100": Setting(separations=(1.2, 1.2), candidates=APART),
        "Null: the same markers among other noise": Setting(separations=(1.4, 0, 0), candidates=OVERLAPPING),
        "Null: two strong layers, 30 + 30": Setting((30, 30), 20, (2.8, 2.8), APART),
        "Null: two nearly perfect layers, 300 + 300": Setting((300, 300), 100, (3.5, 3.5), APART),
        "Null: 20 + 20": Setting((20, 20), 50, (1.6, 1.6), APART),
        "Null: 150 + 15": Setting((150, 15), 50, (1.6, 1.6), APART),
        "Null: three samples a patient": Setting((30, 30), 50, (1.6, 1.6), APART, samples_each=3),
        "Null: three classes": Setting((40, 40, 20), 50, (1.8, 1.8), APART),
        "Null: the best 10 of 300 features": Setting((50, 50), 300, (2, 2), APART, keep=10),
        "Null: the best 5 of 100, markers barely detectable": Setting(
            (50, 50), 100, (1.5, 1.5), APART, keep=5
        ),
        "Power: a layer added, 100 + 100": Setting(separations=(1.06, 1.56), candidates=NESTED),
        "Power: a layer added to a weak one": Setting(separations=(0.7, 1.26), candidates=NESTED),
        "Power: two unrelated layers, strong": Setting(
            features=20, separations=(1.92, 1.13), candidates=APART
        ),
        "Power: two unrelated layers, weak": Setting(features=20, separations=(1.35, 0.75), candidates=APART),
    },
    permutation: {
        "Null: 50 + 50, the best of two layers": Setting((50, 50), 20, (0, 0), APART),
        "Null: 30 + 10, three samples a patient": Setting((30, 10), 20, (0,), samples_each=3),
        "Power: 100 + 100, 20 features": Setting(features=20, separations=(0.76,)),
    },
    selection: {
        "Ten layers of noise, 50 + 50": Setting((50, 50), 20, (0,) * 10, TEN),
        "Ten equal layers": Setting((50, 50), 20, (1.3,) * 10, TEN),
        "Ten layers from noise to strong": Setting((50, 50), 20, tuple(np.linspace(0, 2, 10)), TEN),
        "One good layer and nine of noise": Setting((50, 50), 20, (2, *(0,) * 9), TEN),
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(table.__name__ for table in TABLES))
    parser.add_argument("--cohorts", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    for table, settings in TABLES.items():
        if arguments.tables and table.__name__ not in arguments.tables:
            continue
        for number, (name, setting) in enumerate(settings.items()):
            row = table(setting, arguments.cohorts, np.random.default_rng([arguments.seed, number]))
            if number == 0:
                print(f"\n| Simulated cohort | {' | '.join(row)} |\n|{'---|' * (len(row) + 1)}")
            print(f"| {name} | {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
