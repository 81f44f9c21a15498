# Renal cell carcinoma (30) against controls (30), straight from an archive of Bruker folders of urine.
# Source: Bifarin et al. 2021, J Proteome Res 20:3629 (Metabolomics Workbench ST001705 and ST001706), with
# spectra from github.com/edisonomics/metabolomics_toolbox and labels from github.com/artedison/RCC_MLprediction.
seed: 0
studies:
  rcc_urine_bruker:
    samples:
      path: data/nmr/rcc_urine/samples.tsv
      id: bruker_folder  # a Bruker sample's id is its folder's name
      label: group
      where: {in_bruker_tar: 1}
      positive: RCC
      batch: collection
      covariates: [sex, age, bmi, smoker]
    layers:
      nmr: {kind: nmr, path: data/nmr/rcc_urine/bruker_60.tar.xz, biofluid: urine}
    models: [ct, bag_ct, psobag_ct, plsda, bag_plsda, psobag_plsda]
