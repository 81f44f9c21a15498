"""Any table of numbers: metabolites, proteins, or a layer that was preprocessed elsewhere."""
