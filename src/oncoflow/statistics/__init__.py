"""Folds, metrics, intervals and tests, for any kind of outcome."""
