"""The MLflow model reads a cell as a file's reader does, whatever the kind of layer."""

from pathlib import Path

import pandas as pd
import pytest

from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.tracking.packaged import PackagedPipeline

STORED = Path(__file__).parents[1] / "scoring/stored/format1"


@pytest.mark.parametrize("kind", ["table", "expression", "methylation"])
def test_words_among_numbers_mean_what_they_mean_in_a_file(kind, tmp_path):
    model = PackagedPipeline(STORED / f"logistic.{kind}.zip")
    wide = pd.read_csv(STORED / "samples.csv", index_col="sample").filter(like=f"{kind}:").astype(object)
    marker = f"{kind}:{model.pipeline.views[0].markers.index[0]}"
    marker = marker if marker in wide else f"{kind}:{model.pipeline.layers[kind]['featurizer'].inputs_[0]}"
    wide.loc[wide.index[:3], marker] = ["<LOD", "n/a", "<0.05"]
    wide.rename(columns=lambda name: name.partition(":")[2]).to_csv(tmp_path / "new.csv")
    layers = read_new_samples(model.pipeline, {kind: tmp_path / "new.csv"})
    expected = score_batch(model.pipeline, layers).scores
    assert expected["predicted"].notna().all()
    pd.testing.assert_frame_equal(model.predict(wide).drop(columns="model_hash"), expected, atol=1e-5)
