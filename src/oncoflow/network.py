"""Reaching servers without showing a password to a log, or patient data to a proxy."""

import os
import re
from urllib.parse import unquote, urlsplit

LOOPBACK = "127.0.0.1"
LOOPBACK_NAMES = (LOOPBACK, "localhost")
ADDRESS_VARIABLES = ("PREFECT_API_URL", "MLFLOW_TRACKING_URI")

_PASSWORD = re.compile(r"(://[^\s:/]*:)[^\s]*@")


def hide_passwords(text: str) -> str:
    """The text, with stars for the password of any address in it."""
    return _PASSWORD.sub(r"\1***@", text)


def login_variables(address_variable: str, user: str, password: str) -> dict[str, str]:
    """What logs Prefect's or MLflow's client in to the server that this variable names."""
    return {
        "PREFECT_API_URL": {"PREFECT_API_AUTH_STRING": f"{user}:{password}"},
        "MLFLOW_TRACKING_URI": {"MLFLOW_TRACKING_USERNAME": user, "MLFLOW_TRACKING_PASSWORD": password},
    }[address_variable]


def settle_addresses() -> None:
    """Must run before a client of Prefect or MLflow is made. Servers and workers inherit it."""
    # An address ends up in links, messages and logs, so its password moves to the client's own variables.
    for variable in ADDRESS_VARIABLES:
        address = os.environ.get(variable, "")
        if address.startswith(("http://", "https://")) and (url := urlsplit(address)).password is not None:
            os.environ[variable] = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
            os.environ.update(login_variables(variable, unquote(url.username or ""), unquote(url.password)))
    if any(variable.lower().endswith("_proxy") for variable in os.environ):
        listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        if listed != "*":
            direct = ",".join(filter(None, dict.fromkeys([*listed.split(","), *LOOPBACK_NAMES])))
            os.environ.update(no_proxy=direct, NO_PROXY=direct)
