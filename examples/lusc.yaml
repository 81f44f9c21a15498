# Lung squamous carcinoma against normal lung. Most normals have only one of the two layers.
# Source: TCGA-LUSC, open-access HTSeq counts from the GDC, and the 450K probes of github.com/tiagochst/ELMER.data.
studies:
  lusc:
    samples:
      path: data/methylation/tcga_lusc_htseq_450k/samples.tsv.gz
      id: sample
      label: label
      positive: tumor
      patient: patient
    layers:
      rna: {kind: expression, path: data/methylation/tcga_lusc_htseq_450k/raw_counts.tsv.gz}
      dna: {kind: methylation, path: data/methylation/tcga_lusc_htseq_450k/betas.tsv.gz}
    models: [logistic, svm, forest, boosting]
