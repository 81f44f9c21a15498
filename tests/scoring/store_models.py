"""Store each model and kind of layer that has no file yet: `python -m tests.scoring.store_models`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from oncoflow import fit_study, load_model, read_layer
from oncoflow.assays import KINDS
from oncoflow.models.catalogue import BASELINE, MODELS, SURVIVAL_MODELS, model_named
from oncoflow.storage import FORMAT_VERSION
from oncoflow.tracking.packaged import PackagedPipeline
from tests.scoring.training import every_layer_study, train

FOLDER = Path(__file__).with_name("stored") / f"format{FORMAT_VERSION}"


def main(root):
    study = every_layer_study(root / "data")
    small = {
        model: {"n_estimators": 12}
        for model in MODELS
        if "n_estimators" in model_named(model).build(0).get_params()
    }
    trained = train(
        root,
        study
        | {"models": list(MODELS), "model_options": small, "feature_sets": {kind: [kind] for kind in KINDS}},
    )
    FOLDER.mkdir(parents=True, exist_ok=True)
    layers = [read_layer(**layer).add_prefix(f"{kind}:") for kind, layer in study["layers"].items()]
    samples = pd.concat(layers, axis=1).head(4).rename_axis("sample")
    if (FOLDER / "samples.csv").exists():
        samples = pd.read_csv(FOLDER / "samples.csv", index_col="sample").combine_first(samples)
    samples.to_csv(FOLDER / "samples.csv", float_format="%.10g")
    wanted = [(model, "isomir" if "cnn" in model else "table") for model in MODELS] + [
        (BASELINE, kind) for kind in KINDS
    ]
    for name in (f"{model}.{kind}.zip" for model, kind in wanted):
        _store(load_model(trained / name), FOLDER / name)
    for name, pipeline in _further(study, root).items():
        _store(pipeline, FOLDER / f"{name}.zip")


def _further(study, root):
    """Panels, a site's model, and the models of survival."""
    rna, table = ({kind: study["layers"][kind]} for kind in ("expression", "table"))
    sheet = pd.read_csv(study["samples"]["path"])
    months = np.random.default_rng(0).exponential(np.where(sheet["label"] == "tumour", 10, 40))
    sheet.assign(months=months, died=(sheet.index % 4 > 0) * 1).to_csv(root / "follow_up.csv", index=False)
    follow_up = {"path": root / "follow_up.csv", "id": "sample", "time": "months", "event": "died"}
    few_trees = {model: {"n_estimators": 12} for model in ("forest", "boosting")}
    survival = study | {"samples": follow_up, "layers": table, "models": list(SURVIVAL_MODELS)}
    fitted = fit_study(survival | {"model_options": few_trees}, workers=1).models
    pipelines = {f"survival_{model}.table": pipeline for (model, _), pipeline in fitted.items()}
    wide = fit_study(survival | {"layers": rna, "models": ["ensemble"]}, workers=1).models
    pipelines["survival_ensemble.expression"] = next(wide[key] for key in wide if key[0] == "ensemble")
    pipelines["survival_panel.table"] = fit_study(survival | {"models": ["cox"], "panel": {"size": 3}}).model
    pipelines["panel.expression"] = fit_study(study | {"layers": rna, "panel": {"size": 3}}, workers=1).model
    elsewhere = {"table": read_layer(**table["table"]) + 1}
    pipelines["site.table"] = fit_study(study | {"layers": table}, workers=1).model.adapt(elsewhere)
    return pipelines


def _store(pipeline, path):
    if path.exists():
        return
    pipeline.save(path)
    scores = PackagedPipeline(path).predict(pd.read_csv(FOLDER / "samples.csv"))
    answers = scores.filter(regex="^(sample|predicted|p_tumour|risk|risk_group)$").assign(model=path.stem)
    earlier = [pd.read_csv(file)] if (file := FOLDER / "answers.csv").exists() else []
    pd.concat([*earlier, answers]).to_csv(file, index=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
