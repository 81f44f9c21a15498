"""Store each model and kind of layer that has no file yet: `python -m tests.scoring.store_models`."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from oncoflow import read_layer
from oncoflow.assays import KINDS
from oncoflow.models.catalogue import BASELINE, MODELS, model_named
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
    for path in (FOLDER / f"{model}.{kind}.zip" for model, kind in wanted):
        if not path.exists():
            shutil.copyfile(trained / path.name, path)
            scores = PackagedPipeline(path).predict(pd.read_csv(FOLDER / "samples.csv"))
            answers, file = (
                scores[["sample", "predicted", "p_tumour"]].assign(model=path.stem),
                FOLDER / "answers.csv",
            )
            answers.to_csv(file, mode="a", header=not file.exists(), index=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
