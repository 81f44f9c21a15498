"""Addresses of pages in the MLflow UI."""

from urllib.parse import quote, urlencode, urlsplit

# Without this the UI opens on its pages for language models, which show no runs.
_TRAINING = {"workflowType": "machine_learning"}


def home_page(ui: str) -> str:
    return _page(ui, "experiments", {})


def run_page(ui: str, experiment_id: str, run_id: str) -> str:
    return _page(ui, f"experiments/{experiment_id}/runs/{run_id}", {})


def leaderboard_page(ui: str, experiment_id: str, metric: str) -> str:
    """Every model of every run of a study, the highest in this metric first."""
    query = {"searchFilter": "tags.role = 'candidate'", "orderByKey": f"metrics.`{metric}`"}
    return _page(ui, f"experiments/{experiment_id}/runs", query | {"orderByAsc": "false"})


def version_page(ui: str, study: str, version: int) -> str:
    return _page(ui, f"models/{study}/versions/{version}", {})


def _page(ui: str, path: str, query: dict[str, str]) -> str:
    address = urlsplit(ui)
    # Links are stored and shown, so they carry no user name or password.
    server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"
    return f"{server}/#/{path}?{urlencode(_TRAINING | query, quote_via=quote)}"
