"""MLflow: the store, a study's runs, the packaged model and the registry."""

from oncoflow.telemetry import switch_off_telemetry

switch_off_telemetry()
