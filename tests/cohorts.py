"""Small simulated studies of `table` layers, for tests of the machinery around the methods."""

import numpy as np
import pandas as pd


def write_study(folder, *, samples=60, features=12, layers=("a",), classes=2, effect=1.2, seed=0, **settings):
    """Write a sheet and its layers, and give the study as params.yaml would. Three features mark a class."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"s{number:03}" for number in range(samples)], name="sample")
    codes = np.arange(samples) % classes
    names = np.array(["normal", "tumour", "other"])
    pd.DataFrame({"label": names[codes]}, index=ids).to_csv(folder / "samples.csv")
    for layer in layers:
        values = rng.normal(size=(samples, features))
        for code in range(1, classes):
            values[codes == code, 3 * code - 3 : 3 * code] += effect
        columns = [f"f{number:02}" for number in range(features)]
        pd.DataFrame(values + 10, index=ids, columns=columns).round(4).to_csv(folder / f"{layer}.csv")
    sheet = {"path": str(folder / "samples.csv"), "id": "sample", "label": "label"}
    return {
        "samples": sheet | ({"positive": "tumour"} if classes == 2 else {}),
        "layers": {layer: {"kind": "table", "path": str(folder / f"{layer}.csv")} for layer in layers},
        "models": ["logistic"],
        "tuning": {"trials": 0},
    } | settings


def edit(path, change):
    """Rewrite a table through `change`, which alters the frame or gives a new one."""
    table = pd.read_csv(path, index_col=0)
    changed = change(table)
    (table if changed is None else changed).to_csv(path)
