"""Loading a stored pipeline."""

import zipfile
from collections.abc import Collection
from pathlib import Path

from oncoflow import storage
from oncoflow.assays import assay_of
from oncoflow.errors import InputError
from oncoflow.foreign import with_environment
from oncoflow.models.catalogue import model_named
from oncoflow.plugins import package_of, plugins
from oncoflow.scoring.pipeline import FittedPipeline


def load_model(path: str | Path, *, trusted: Collection[str] = ()) -> FittedPipeline:
    """Load a model that `FittedPipeline.save` wrote, in this or any earlier release.

    Parameters
    ----------
    path
        The file.
    trusted
        The packages whose code the model may use, such as `["xgboost"]`. Those of oncoflow and scikit-learn
        need no naming. A model that needs any other is refused before that code runs.

    Returns
    -------
    The model, which gives the probabilities that it gave when it was saved.

    Examples
    --------
    >>> oncoflow.fit_study(study).model.save(folder / "serum.oncoflow")
    >>> oncoflow.load_model(folder / "serum.oncoflow")
    <FittedPipeline of serum.features, from 60 patients>
    """
    trusted = with_environment([trusted] if isinstance(trusted, str) else trusted)
    _import_plugins(trusted)
    try:
        pipeline = storage.load(Path(path), trusted=trusted)
    except (FileNotFoundError, IsADirectoryError, zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{path} is not a whole model file ({error}). Save or copy it again.") from None
    if not isinstance(pipeline, FittedPipeline):
        raise InputError(f"{path} holds no model. Name a file that `model.save` wrote.")
    return pipeline


def _import_plugins(trusted: Collection[str]) -> None:
    """Another package's stored names are known once its classes have been imported."""
    for group, load in ("assays", assay_of), ("models", model_named):
        for name, point in plugins(group).items():
            if package_of(point.value) in trusted:
                load(name)
