"""Each module prints one table of accuracy figures: `python -m benchmarks.quality.NAME`."""
