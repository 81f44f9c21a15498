# Liver cancer (371) against adjacent normal tissue (41): genes alone, against genes with loci and regions.
# Source: TCGA-LIHC, 450K probes of chr3:10.5-16.5 Mb and the neighbouring genes, as LIHC.RData in
# github.com/tongyin9002/MICMIC (CC-BY-4.0). The label is the sample-type code of the TCGA barcode.
studies:
  lihc:
    samples:
      path: data/methylation/tcga_lihc_450k_chr3/samples.tsv.gz
      id: sample
      label: label
      classes: [normal, tumor]
      positive: tumor
      patient: patient
    layers:
      rna: {kind: expression, path: data/methylation/tcga_lihc_450k_chr3/log2_expression.tsv.gz, scale: log}
      dna:
        kind: methylation
        path: data/methylation/tcga_lihc_450k_chr3/betas.tsv.gz
        annotation: data/methylation/tcga_lihc_450k_chr3/probes.tsv.gz
    feature_sets: {genes: [rna], loci: [dna.loci], regions: [dna.regions], integrated: [rna, dna]}
    models: [logistic, svm, forest, boosting]
