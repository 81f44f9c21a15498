"""Proton NMR of biofluids: from spectrometer files to buckets and candidate metabolites."""
