"""The schema of params.yaml. It imports no scientific library."""
