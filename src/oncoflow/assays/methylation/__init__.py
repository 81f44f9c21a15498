"""DNA methylation arrays: differential loci and regions, and their features."""
