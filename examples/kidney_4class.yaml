# Three kidney cancers and normal kidney: a flat CNN against a tree of binary CNNs.
# Source: TCGA KIRC, KIRP and KICH miRNA-seq (Broad GDAC Firehose, 2015-11-01), as packaged in
# github.com/RTCGA/RTCGA.miRNASeq. These are stem-loop totals, without isoforms. Labels follow TCGA's barcodes.
seed: 0
studies:
  kidney_4class:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class4
      patient: patient
      batch: plate
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn, cnn_tree]
    model_options:
      cnn_tree:
        tree: [normal, [KICH, [KIRC, KIRP]]]
