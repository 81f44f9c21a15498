"""What each command costs in CPU time, through each of its interfaces. Every process starts afresh.

Scoring is set beside a plain scikit-learn model in MLflow, and a study's flow beside `fit_study`.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import mlflow.sklearn
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Cost, Ratio, cpu_time
from oncoflow.service.servers import claim_port
from tests.cohorts import edit, write_study
from tests.workspaces import Site, wait_for

_NEW = "--layer a=new/a.csv"
_LOADED = "import oncoflow, pandas; model = oncoflow.load_model('one.zip')\n"
_TABLE = "{'a': pandas.read_csv('new/a.csv', index_col=0)}"
# By job: a command, and the script that does it in Python.
_JOBS = {
    "export": ("export one --output one.zip", None),
    "predict": (f"predict one {_NEW} --output scores.csv", None),
    "predict --model": (f"predict --model one.zip {_NEW} --output scores.csv", f"model.predict({_TABLE})"),
    "adapt": (f"adapt one --site lab {_NEW}", f"model.adapt({_TABLE})"),
    "predict --site": (f"predict one --site lab {_NEW} --output scores.csv", None),
    "validate": (f"validate one --samples new/samples.csv {_NEW} --output judged", None),
}
_PLAIN_PREDICT = """
import mlflow, pandas
table = pandas.read_csv("new/a.csv", index_col=0).add_prefix("a:")
pandas.DataFrame(mlflow.pyfunc.load_model("plain").predict(table)).to_csv("plain.csv")
"""
_FIT = "import json, oncoflow; oncoflow.fit_study(json.load(open('study.json'))).write_report('report.html')"


def run(large: bool, seed: int) -> Iterator[Ratio]:
    samples, features = (300, 20_000) if large else (100, 200)
    size = f"{samples} x {features:,}, CPU time"
    with TemporaryDirectory() as folder:
        site = Site(Path(folder))
        study, new = (
            write_study(site.root / name, samples=samples, features=features, effect=3, seed=seed + number)
            for number, name in enumerate(["data", "new"])
        )
        for kind, variant in _variants(site, study, new, seed).items():
            site.configure({kind: variant})
            (site.root / "study.json").write_text(json.dumps(variant))
            costs = _command(site, "run"), _script(site, _FIT)
            yield Ratio(f"`oncoflow run`, {kind}", size, "`fit_study` and its report", *costs, 1 / 3)

        site.configure({"one": study})
        site.call("run")
        site.call("promote", "one", "--force")
        table = _save_plain_model(site)
        plain, peer = _script(site, _PLAIN_PREDICT), "a script that scores with a plain MLflow model"
        for job, (command, script) in _JOBS.items():
            target = 2 if job.startswith("predict") else 1 / 2
            yield Ratio(f"`oncoflow {job}`", size, peer, _command(site, command), plain, target)
            if script:
                name = script.partition("(")[0]
                yield Ratio(
                    f"`{name}` in a script", size, peer, _script(site, _LOADED + script), plain, target
                )
        yield from _over_http(site, table)


def _command(site: Site, command: str) -> Cost:
    return cpu_time(partial(site.call, *command.split()))


def _script(site: Site, script: str) -> Cost:
    return cpu_time(partial(site.call, "-c", script, program="python"))


def _variants(site: Site, study: dict, new: dict, seed: int) -> dict[str, dict]:
    rng, sheet = np.random.default_rng(seed), study["samples"]["path"]
    edit(sheet, lambda rows: rows.assign(months=rng.exponential(np.where(rows["label"] == "tumour", 9, 30))))
    edit(sheet, lambda rows: rows.assign(died=(rng.random(len(rows)) < 0.7).astype(int)))
    for part in ("samples", "a"):
        edit(site.root / f"new/{part}.csv", lambda rows: rows.add_prefix("new", axis="index"))
    oslo = {"role": "training", "samples": new["samples"], "layers": new["layers"]}
    follow_up = {"path": sheet, "id": "sample", "time": "months", "event": "died"}
    return {
        "panel": study | {"panel": {"size": 10}},
        "survival": study | {"samples": follow_up, "models": ["cox"]},
        "cohorts": study | {"cohorts": {"oslo": oslo}},
    }


def _save_plain_model(site: Site) -> pd.DataFrame:
    """Gives the table that it was fitted on."""
    table = pd.read_csv(site.root / "data/a.csv", index_col=0).add_prefix("a:")
    mlflow.sklearn.save_model(
        LogisticRegression().fit(table, pd.read_csv(site.root / "data/samples.csv")["label"]),
        site.root / "plain",
        serialization_format="cloudpickle",
        pip_requirements=[],
        pyfunc_predict_fn="predict_proba",
    )
    return table


def _over_http(site: Site, table: pd.DataFrame) -> Iterator[Ratio]:
    """Our time includes logging each answer to MLflow, as far as the server has got to it."""
    port = claim_port(0)
    plain = f"models serve -m plain --env-manager local --host 127.0.0.1 --port {port}".split()
    with (
        site.running("serve", "one", "--site", "lab", "--port", 0) as ours,
        site.running(*plain, program="mlflow"),
        httpx.Client(headers={"Content-Type": "application/json"}, timeout=60) as client,
    ):

        def post(url: str, body: str) -> bool:
            with suppress(httpx.TransportError):
                return bool(client.post(url, content=body).raise_for_status())
            return False

        urls = f"http://127.0.0.1:{port}/invocations", re.search(r"http://\S+", ours.stdout.readline())[0]
        for samples, repeats in (1, 30), (100, 5):
            body = json.dumps({"dataframe_split": table.head(samples).to_dict("split")})
            wait_for(lambda body=body: all(post(url, body) for url in urls))
            wait_for(lambda: not any(site.root.glob(".oncoflow/served/one/*.json")))
            theirs, own = (cpu_time(partial(post, url, body), repeats=repeats) for url in urls)
            size = f"{samples} x {table.shape[1]:,}, CPU time"
            yield Ratio("`oncoflow serve --site`", size, "MLflow serving scikit-learn", own, theirs, 1)
