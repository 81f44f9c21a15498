import shutil
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

import oncoflow
from oncoflow.assays.nmr.simulate import simulate_serum
from oncoflow.service.servers import claim_port
from tests.cohorts import write_study
from tests.workspaces import Site, wait_for

LOCAL = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
OWN_MODEL = "from sklearn.naive_bayes import GaussianNB\n\nclass Bayes(GaussianNB):\n    pass\n"
# An empty disk is mounted over the workspace, for the worker alone.
HIDING = ("unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$HIDDEN" && exec "$@"', "sh")
CAN_HIDE = shutil.which("unshare") and not subprocess.run(["unshare", "-rm", "true"]).returncode


@dataclass
class Cluster:
    host: Site
    address: str
    stack: ExitStack

    def add_worker(self, **env):
        watched = Path(__file__).with_name("watched_worker.py")
        worker = ("dask", "worker", self.address, "--nthreads", 1, "--no-nanny", "--preload", watched, *LOCAL)
        program, *arguments = (*HIDING, *worker) if CAN_HIDE else worker
        host = replace(self.host, env=self.host.env | env)
        return self.stack.enter_context(host.running(*arguments, program=program))

    def asked(self, question):
        """The worker and the subject of each such question."""
        log = self.host.root / "questions"
        lines = [line.split(" ") for line in log.read_text().splitlines()] if log.exists() else []
        return [(worker, subject) for worker, kind, subject in lines if kind == question]


@contextmanager
def cluster_for(site, study, folder):
    (folder / "tmp").mkdir(parents=True)
    port = claim_port(0)
    address = f"tcp://127.0.0.1:{port}"
    site.configure({"one": study}, compute={"dask": address})
    env = {key: value for key, value in site.env.items() if not key.startswith("PREFECT")}
    env |= {"TMPDIR": str(folder / "tmp"), "QUESTIONS": str(folder / "questions"), "HIDDEN": str(site.root)}
    host = Site(folder, env | {"DASK_LOGGING__DISTRIBUTED": "critical"})
    with ExitStack() as stack:
        stack.enter_context(host.running("scheduler", "--port", port, *LOCAL, program="dask"))
        yield Cluster(host, address, stack)


def held_on_the_cluster(address):
    """Messages in the scheduler's queues, and layers in the workers' memory."""

    def messages(dask_scheduler):
        return sum(queue.qsize() for queue in dask_scheduler.extensions["queues"].queues.values())

    def layers():
        from oncoflow.engine.remote import _layers

        return len(_layers)

    with Client(address) as client:
        return client.run_on_scheduler(messages) + sum(client.run(layers).values())


def assert_as_local(site, study):
    expected = oncoflow.evaluate_study(study, workers=1)[1]
    pd.testing.assert_series_equal(site.result("one")["p_tumour"], expected["p_tumour"], rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("ignore::oncoflow.DataWarning")
def test_workers_without_the_workspace_give_the_local_predictions_though_one_is_killed(site, tmp_path):
    data = site.root / "data"
    study = write_study(data, tuning={"trials": 2}, evaluation={"folds": 3, "permutations": 1})
    spectra = simulate_serum(60, 0)[0].iloc[:, ::8].round()
    spectra.set_axis(pd.read_csv(data / "samples.csv")["sample"]).to_csv(data / "spectra.csv")
    (data / "shifts.csv").write_text("metabolite,ppm,tolerance\nMine,3.0,0.5\n")
    files = {"path": str(data / "spectra.csv"), "shifts": str(data / "shifts.csv")}
    study["layers"]["nmr"] = {"kind": "nmr", "biofluid": "serum"} | files

    with cluster_for(site, study, tmp_path / "host") as cluster, site.running("run") as run:
        assert any("has no worker. Waiting" in line for line in run.stdout)
        doomed = cluster.add_worker(DIES_AFTER=".scores")
        wait_for(lambda: doomed.poll() is not None or run.poll() is not None, seconds=100)
        cluster.add_worker()
        output = run.stdout.read()
        assert run.wait() == 0, output
        assert doomed.poll() == -9
        assert held_on_the_cluster(cluster.address) == 0

    assert_as_local(site, study)
    assert "Mine" in (site.root / "results/one/markers.csv").read_text()
    assert list(Counter(cluster.asked("outline")).values()) == [1] * 4  # two layers, to two workers
    written = [key for _, key in cluster.asked("write")]
    assert sorted(written) == sorted(
        {path.name for path in (site.root / ".oncoflow/fits/one").iterdir()} - {"started"}
    )
    left = [path for path in (tmp_path / "host/tmp").rglob("*") if path.is_file() and path.stat().st_size]
    assert {path.name for path in left} <= {"shifts.csv"}


@pytest.mark.slow
def test_a_killed_run_resumes_from_the_fits_that_came_back(site, tmp_path):
    study = write_study(site.root / "data", models=["svm"], tuning={"trials": 6}, panel={"size": 2})
    with cluster_for(site, study, tmp_path / "host") as cluster:
        cluster.add_worker(), cluster.add_worker()
        with site.running("run") as run:
            wait_for(lambda: sum(key.endswith(".scores") for _, key in cluster.asked("write")) > 20)
            run.kill()
        kept = {path.name for path in (site.root / ".oncoflow/fits/one").iterdir()}
        with Client(cluster.address) as client:
            wait_for(lambda: not any(client.run(lambda dask_worker: dask_worker.active_threads).values()))
        (cluster.host.root / "questions").unlink()
        site.call("run")
        assert held_on_the_cluster(cluster.address) == 0
    written = {key for _, key in cluster.asked("write")}
    assert written
    assert len(kept) > 20
    assert kept.isdisjoint(written)
    assert_as_local(site, study)


@pytest.mark.slow
def test_a_worker_with_other_code_is_refused(site, tmp_path):
    study = write_study(site.root / "data", models=["mine.Bayes"], evaluation={"folds": 3})
    (site.root / "mine.py").write_text(OWN_MODEL)
    other = tmp_path / "other" / "oncoflow"
    shutil.copytree(Path(oncoflow.__file__).parent, other)
    with (other / "models/linear/logistic.py").open("a") as source:
        source.write("# edited\n")

    with cluster_for(site, study, tmp_path / "host") as cluster:
        stranger = cluster.add_worker(PYTHONPATH=str(other.parent))
        assert "Dask worker has another oncoflow" in site.call("run", fails=True)
        assert cluster.asked("job") == []
        stranger.kill()
        cluster.add_worker()
        assert "Dask worker cannot import all of 'mine'" in site.call("run", fails=True)
        shutil.copy(site.root / "mine.py", cluster.host.root)
        site.call("run")
        assert "Bayes" in set(site.result("one")["model"])
        # The worker still runs the module that it imported.
        for folder in (site.root, cluster.host.root):
            (folder / "mine.py").write_text(OWN_MODEL.replace("pass", "edited = True"))
        assert "Dask worker has another version of 'mine'" in site.call("run", fails=True)


@pytest.mark.slow
def test_a_run_gives_up_on_a_scheduler_without_workers(site, tmp_path):
    with cluster_for(site, write_study(site.root / "data"), tmp_path / "host"):
        assert "has no worker. Start one with `dask worker" in site.call("run", fails=True)
