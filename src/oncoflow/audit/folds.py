"""What folds of whole batches cannot show."""

from collections.abc import Iterator

from oncoflow.audit.findings import Finding
from oncoflow.cohort import Cohort
from oncoflow.errors import some
from oncoflow.statistics.folds import Fold, unlearned_classes


def audit_folds(cohort: Cohort, folds: list[Fold]) -> Iterator[Finding]:
    *outer, final = folds
    if final.batches is None:
        return
    if unlearned := unlearned_classes(cohort.design.of(final.train), [fold.test for fold in outer]):
        yield Finding(
            "unevaluable class",
            "warning",
            f"{'Class' if len(unlearned) == 1 else 'Classes'} {some(unlearned, 10)} cannot be evaluated: "
            "with whole batches held out, too few such patients are left to learn from. The figures leave "
            "them out, though the model still makes these calls. Add samples from other batches, or "
            "narrow samples.classes.",
        )
    if split := sorted({batch for fold in folds for batch in fold.split_batches}):
        yield Finding(
            "inner folds",
            "note",
            f"Some inner folds divide batch {some(split, 5)} by patient, since a class could not be learned "
            "without it. Tuning, calibration and the threshold may therefore suit new batches less well. The "
            "outer folds, which give the figures, keep every batch whole.",
        )
