"""Keeping a model in service: promotion, scoring, restoring, and the servers."""

from oncoflow.telemetry import switch_off_telemetry

switch_off_telemetry()
