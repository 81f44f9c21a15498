"""miRNA sequencing: each sample is a table of miRNAs by isoform types, or miRNA totals alone."""
