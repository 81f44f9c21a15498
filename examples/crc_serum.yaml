# Colorectal cancer (32) against healthy controls (90), from binned proton NMR spectra of serum.
# Source: Metabolomics Workbench project PR000227 (doi:10.21228/M89P43), labelled by its depositors, as
# colorectal_cancer_nmr.csv in github.com/BiRG/pyopls. The one file is both sample sheet and layer.
# Its ppm axis lies about 0.025 low and lacks the glucose doublet, so the spectra are referenced to alanine.
seed: 0
studies:
  crc_serum:
    samples:
      path: data/nmr/crc_serum/colorectal_cancer_nmr.csv
      id: sample_id
      label: classification
      classes: [Healthy Control, Colorectal Cancer]  # leaves out the 86 with polyps
      positive: Colorectal Cancer
    layers:
      nmr: {kind: nmr, path: data/nmr/crc_serum/colorectal_cancer_nmr.csv, biofluid: serum}
    models: [ct, bag_ct, psobag_ct, plsda, bag_plsda, psobag_plsda]
    tuning: {trials: 6}
