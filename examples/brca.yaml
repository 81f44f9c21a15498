# Breast cancer: tumour against normal, and luminal B against luminal A.
# Source: TCGA-BRCA, HM27 probes of chromosome 17 with matched RNA-seq, from github.com/geneticsMiNIng/MLGenSig
# and github.com/BioinformaticsFMRP/TCGAbiolinks. The subtypes are called from expression, which favours genes.
# HM27 has about two probes a gene, too few for regions.
studies:
  brca_tumour:
    samples:
      path: data/methylation/tcga_brca_27k_chr17/samples.tsv.gz
      id: sample
      label: label
      classes: [normal, tumor]
      positive: tumor
      patient: patient
    layers:
      rna: {kind: expression, path: data/methylation/tcga_brca_27k_chr17/normalized_counts.tsv.gz}
      dna: &betas
        kind: methylation
        path: data/methylation/tcga_brca_27k_chr17/betas.tsv.gz
        annotation: data/methylation/tcga_brca_27k_chr17/probes.tsv.gz
    feature_sets: &sets {genes: [rna], loci: [dna.loci], integrated: [rna, dna.loci]}
    models: [logistic, svm, forest, boosting]
  brca_luminal:
    samples:
      path: data/methylation/tcga_brca_27k_chr17/samples.tsv.gz
      id: sample
      label: subtype
      classes: [LumA, LumB]
      positive: LumB
      patient: patient
    layers:
      rna: {kind: expression, path: data/methylation/tcga_brca_27k_chr17/raw_counts_chr17.tsv.gz}
      dna: *betas
    feature_sets: *sets
    models: [logistic, svm, forest, boosting]
