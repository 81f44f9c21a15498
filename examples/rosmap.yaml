# Alzheimer's disease (182) against controls (169), on three layers that each carry part of the signal.
# Source: the ROSMAP study, as preprocessed by Wang et al. (2021) in github.com/txWang/MOGONET.
# Their 200 features a layer were preselected, so quote the gain from integration, not the level.
studies:
  rosmap:
    samples: {path: data/methylation/rosmap_mogonet/samples.tsv.gz, id: sample, label: label, positive: AD}
    layers:
      mrna: {kind: table, path: data/methylation/rosmap_mogonet/mrna.tsv.gz}
      methylation: {kind: table, path: data/methylation/rosmap_mogonet/methylation.tsv.gz}
      mirna: {kind: table, path: data/methylation/rosmap_mogonet/mirna.tsv.gz}
    models: [logistic, svm, forest, boosting]
