"""The fitted pipeline, which both validates and serves."""
