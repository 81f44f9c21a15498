"""Each module has `run(large, seed)`, which yields `Ratio` rows."""
