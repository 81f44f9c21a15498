"""Several cohorts in one study: reading them, joining those that train, and judging on the others."""
