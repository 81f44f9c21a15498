# Overall survival in clear-cell kidney cancer and in ovarian cancer: do the omics add to the clinical variables?
# Source: TCGA-KIRC, about 1,550 genes as z-scores, from github.com/mahmoodlab/PORPOISE, with times in months;
# TCGA-OV, Agilent miRNA arrays, from github.com/waldronlab/curatedOvarianData, with times in days.
# The ovarian miRNAs say almost nothing of survival, so that study is a negative control.
studies:
  kidney_survival:
    samples:
      path: data/survival/surv_tcga_rna/kirc_samples.csv
      id: sample
      time: time
      event: event
      horizons: [12, 36, 60]
      batch: site
    layers:
      clinic: {kind: clinical, path: data/survival/surv_tcga_rna/kirc_samples.csv, columns: [age, sex, stage, grade]}
      rna: {kind: table, path: data/survival/surv_tcga_rna/kirc.csv.gz}
    models: [cox, ensemble]
  ovarian_survival:
    samples:
      path: data/survival/surv_ovarian/tcga_mirna_agilent_samples.csv
      id: sample
      time: time
      event: event
      horizons: [365, 1095, 1825]
    layers:
      clinic:
        kind: clinical
        path: data/survival/surv_ovarian/tcga_mirna_agilent_samples.csv
        columns: [age, stage, grade, debulking]
      mirna: {kind: table, path: data/survival/surv_ovarian/tcga_mirna_agilent.csv.gz}
    models: [cox, ensemble]
