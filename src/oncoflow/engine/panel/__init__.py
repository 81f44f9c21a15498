"""A small panel of markers: picking it, validating it, and writing out its formula."""
