"""The workspace, its stages, and what is done with their results."""

from oncoflow.telemetry import switch_off_telemetry

switch_off_telemetry()
