"""Classifiers. Each is a scikit-learn estimator with an entry in the catalogue."""
