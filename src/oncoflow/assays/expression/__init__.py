"""Gene expression: counts or log values, differential genes, and their features."""
