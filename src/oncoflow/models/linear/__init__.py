"""Models that are linear in the features, or in a kernel."""
