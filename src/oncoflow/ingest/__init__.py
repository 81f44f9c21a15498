"""From a study's files to a cohort: the sample sheet, its layers, and their join by id."""
