# Your studies. Paths are absolute, or relative to this folder. Only `samples` and `layers` are required.
# Try `oncoflow check`, then `oncoflow run`.
#
# studies:
#   liver:
#     samples:
#       path: data/liver/samples.tsv   # CSV, TSV, xlsx, ...; it may be the data file itself
#       id: sample                     # the column of sample ids
#       label: diagnosis               # the column of classes
#       positive: tumour               # with two classes: the one to detect
#       classes: [normal, tumour]      # keep only these
#       patient: patient               # folds never split a patient
#       batch: plate                   # audited, and reported on
#       covariates: [age, sex]
#       split: set                     # a column of train / test / gate
#     layers:                          # kinds: expression, methylation, isomir, nmr, table, clinical
#       rna: {kind: expression, path: data/liver/counts.tsv.gz}
#       dna: {kind: methylation, path: data/liver/betas.tsv.gz, annotation: data/hm450.csv}
#     feature_sets: {genes: [rna], integrated: [rna, dna]}
#     models: [logistic, svm, forest, boosting, ensemble]
#     evaluation: {folds: 5, repeats: 1, permutations: 0}
#     tuning: {trials: 20}             # 0 takes each model's defaults
#     schedule: "0 2 * * 1"            # with `oncoflow up`
seed: 0
studies:
  demo_methylation:
    samples:
      path: data/demo/methylation/samples.tsv
      id: sample
      label: diagnosis
      positive: tumour
      patient: patient
      batch: plate
    layers:
      rna:
        kind: expression
        path: data/demo/methylation/counts.tsv
      dna:
        kind: methylation
        path: data/demo/methylation/betas.tsv
        annotation: data/demo/methylation/probes.tsv
    feature_sets:
      genes: [rna]
      loci: [dna.loci]
      regions: [dna.regions]
      integrated: [rna, dna]
    models: [logistic, svm, forest, boosting]
  demo_isomir:
    samples:
      path: data/demo/isomir/samples.tsv
      id: sample
      label: diagnosis
      patient: patient
      batch: plate
    layers:
      mirna:
        kind: isomir
        path: data/demo/isomir/gdc_download
        file_sheet: data/demo/isomir/gdc_sample_sheet.tsv
        annotation: data/demo/isomir/mirbase.gff3
    feature_sets:
      totals: [mirna.totals]
      isoforms: [mirna.isoforms]
    models: [logistic, cnn, cnn_tree]
    model_options:
      cnn:
        max_epochs: 50
      cnn_tree:
        estimator__max_epochs: 30
    tuning:
      trials: 3
  demo_nmr:
    samples:
      path: data/demo/nmr/samples.tsv
      id: sample
      label: diagnosis
      positive: cancer
    layers:
      nmr:
        kind: nmr
        path: data/demo/nmr/spectra.tsv
        biofluid: serum
    models: [ct, bag_ct, psobag_ct, plsda, bag_plsda, psobag_plsda]
    tuning:
      trials: 6
  demo_survival:
    samples:
      path: data/demo/survival/samples.csv
      id: sample
      time: months
      event: vital_status
    layers:
      clinic:
        kind: clinical
        path: data/demo/survival/samples.csv
        columns: [age, stage]
      rna:
        kind: expression
        path: data/demo/survival/rna.csv
        scale: log
    models: [cox, ensemble]
