"""Folds, tuning, metrics, tests and audits. A plain library: no orchestration, no tracking."""
