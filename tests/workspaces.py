"""Driving the real `oncoflow` command in a workspace, as a user would."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import psutil
from ruamel.yaml import YAML

BIN = Path(sys.executable).parent


def clean_environment():
    inherited = {
        key: value for key, value in os.environ.items() if not key.startswith(("PREFECT", "MLFLOW", "DVC"))
    }
    return inherited | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return result


@dataclass
class Site:
    root: Path
    env: dict = field(default_factory=clean_environment)

    def configure(self, studies, **top):
        """Write params.yaml, with paths relative to the workspace."""
        self.root.mkdir(parents=True, exist_ok=True)
        draft = self.root / ".params"
        YAML(typ="safe").dump({"studies": self._relative(studies)} | top, draft)
        draft.replace(self.root / "params.yaml")

    def call(self, *arguments, program="oncoflow", fails=False):
        done = subprocess.run(
            [program, *map(str, arguments)],
            cwd=self.root,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=900,
        )
        output = done.stdout + done.stderr
        assert (done.returncode != 0) == fails, output
        assert "Traceback" not in output, output
        return output

    @contextmanager
    def running(self, *arguments, program="oncoflow"):
        with subprocess.Popen(
            [program, *map(str, arguments)],
            cwd=self.root,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()
                process.wait(60)

    def moved_to(self, root):
        return replace(self, root=self.root.rename(root))

    @property
    def login(self):
        """For the servers of `oncoflow up`: `httpx.get(url, auth=site.login)`."""
        return "oncoflow", (self.root / ".oncoflow/password").read_text().strip()

    def result(self, study, name="predictions.csv"):
        return pd.read_csv(self.root / "results" / study / name)

    def query(self, sql, database="mlruns/mlflow.db"):
        with closing(sqlite3.connect(self.root / database, timeout=30)) as connection:
            return connection.execute(sql).fetchall()

    def aliases(self, study):
        return dict(self.query(f"SELECT alias, version FROM registered_model_aliases WHERE name = '{study}'"))

    def version_tags(self, study, version):
        return dict(
            self.query(
                f"SELECT key, value FROM model_version_tags WHERE name = '{study}' AND version = {version}"
            )
        )

    def processes(self):
        """Whatever still runs in this workspace."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd() == str(self.root) and process.pid != os.getpid():
                    found.append(process)
        return found

    def _relative(self, value):
        if isinstance(value, dict):
            return {key: self._relative(item) for key, item in value.items()}
        return value.removeprefix(f"{self.root}/") if isinstance(value, str) else value
