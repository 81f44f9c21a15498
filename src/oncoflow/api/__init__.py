"""The Python interface: a study without a workspace."""
