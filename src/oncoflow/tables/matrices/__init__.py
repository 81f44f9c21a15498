"""Tables that are read as numbers: their orientation, their formats, and what in them is a measurement."""
