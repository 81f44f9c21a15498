"""Named columns of a sample sheet: age, stage, smoking."""
