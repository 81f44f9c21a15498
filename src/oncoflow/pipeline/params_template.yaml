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
#     layers:                          # kinds: expression, methylation, isomir, nmr, table
#       rna: {kind: expression, path: data/liver/counts.tsv.gz}
#       dna: {kind: methylation, path: data/liver/betas.tsv.gz, annotation: data/hm450.csv}
#     feature_sets: {genes: [rna], integrated: [rna, dna]}
#     models: [logistic, svm, forest, boosting, ensemble]
#     evaluation: {folds: 5, repeats: 1, permutations: 0}
#     tuning: {trials: 20}             # 0 takes each model's defaults
#     schedule: "0 2 * * 1"            # with `oncoflow up`
seed: 0
