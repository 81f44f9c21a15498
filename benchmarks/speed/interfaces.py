"""What each interface costs beyond the science: the command, the flow and HTTP."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import mlflow.sklearn
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Cost, Ratio, measure
from oncoflow.service.servers import claim_port
from tests.cohorts import write_study
from tests.workspaces import Site, wait_for

_PLAIN_PREDICT = """
import mlflow, pandas
table = pandas.read_csv("data/a.csv", index_col=0).add_prefix("a:")
pandas.DataFrame(mlflow.pyfunc.load_model("plain").predict(table)).to_csv("plain.csv")
"""


def run(large: bool, seed: int) -> Iterator[Ratio]:
    width = 20_000 if large else 200
    with TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.configure(
            {"one": write_study(site.root / "data", samples=100, features=width, effect=3, seed=seed)}
        )

        def timed(*arguments: str, program: str = "oncoflow", repeats: int = 3) -> Cost:
            return measure(partial(site.call, *arguments, program=program), repeats=repeats)

        bare = timed("-c", "pass", program="python", repeats=20)
        yield Ratio("`oncoflow --help`", "", "bare Python", timed("--help", repeats=20), bare, 1 / 20)

        with site.running("up", "--prefect-port", 0, "--mlflow-port", 0) as up:
            up.stdout.readline()
            site.call("run")
            site.call("promote", "one", "--force")
            yield Ratio(
                "`oncoflow run`, nothing to do",
                "one study",
                "`dvc repro`",
                timed("run"),
                timed("repro", program="dvc"),
                1 / 3,
            )

        table = pd.read_csv(site.root / "data/a.csv", index_col=0).add_prefix("a:")
        plain = LogisticRegression().fit(table, pd.read_csv(site.root / "data/samples.csv")["label"])
        mlflow.sklearn.save_model(
            plain,
            site.root / "plain",
            serialization_format="cloudpickle",
            pip_requirements=[],
            pyfunc_predict_fn="predict_proba",
        )
        yield Ratio(
            "`oncoflow predict`",
            f"100 x {width:,}",
            "a script with pandas and a plain MLflow model",
            timed("predict", "one", "--layer", "a=data/a.csv", "--output", "scores.csv"),
            timed("-c", _PLAIN_PREDICT, program="python"),
            1 / 2,
        )
        yield from _over_http(site, table)


def _over_http(site: Site, table: pd.DataFrame) -> Iterator[Ratio]:
    port = claim_port(0)
    plain = f"models serve -m plain --env-manager local --host 127.0.0.1 --port {port}".split()
    with (
        site.running("serve", "one", "--port", 0) as ours,
        site.running(*plain, program="mlflow"),
        httpx.Client(headers={"Content-Type": "application/json"}, timeout=60) as client,
    ):

        def post(url: str, body: str) -> bool:
            with suppress(httpx.TransportError):
                return bool(client.post(url, content=body).raise_for_status())
            return False

        urls = re.search(r"http://\S+", ours.stdout.readline())[0], f"http://127.0.0.1:{port}/invocations"
        for samples, repeats in (1, 30), (100, 5):
            body = json.dumps({"dataframe_split": table.head(samples).to_dict("split")})
            wait_for(lambda body=body: all(post(url, body) for url in urls))
            costs = [measure(partial(post, url, body), repeats=repeats) for url in urls]
            size = f"{samples} x {table.shape[1]:,}"
            yield Ratio("Score over HTTP", size, "MLflow serving scikit-learn", *costs, 1 / 2)
