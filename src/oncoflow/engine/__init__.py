"""Nested cross-validation: fits, their store, tuning, and the workers that run them."""
