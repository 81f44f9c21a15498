# Renal cell carcinoma (105) against controls (179), from proton NMR spectra of urine in 0.002 ppm bins.
# Source: Bifarin et al. 2021, J Proteome Res 20:3629 (Metabolomics Workbench ST001705 and ST001706), with
# spectra from github.com/edisonomics/metabolomics_toolbox and labels from github.com/artedison/RCC_MLprediction.
# 65 cancer samples and no control were collected in the operating room: the audit should flag that.
seed: 0
studies:
  rcc_urine:
    samples:
      path: data/nmr/rcc_urine/samples.tsv
      id: sample_id
      label: group
      where: {in_paper_cohort: 1}  # leaves out the quality controls
      positive: RCC
      batch: collection
      covariates: [sex, age, bmi, smoker]
    layers:
      nmr: {kind: nmr, path: data/nmr/rcc_urine/spectra_0.002ppm.tsv.gz, biofluid: urine}
    models: [ct, bag_ct, psobag_ct, plsda, bag_plsda, psobag_plsda]
    tuning: {trials: 6}
