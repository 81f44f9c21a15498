"""The Prefect flows: training, promotion and scoring, typed or on a schedule."""

from oncoflow.telemetry import switch_off_telemetry

switch_off_telemetry()
