# All miRNAs against the top 50, which are chosen inside each fold.
# Source: TCGA KIRC, KIRP and KICH miRNA-seq (Broad GDAC Firehose, 2015-11-01), as packaged in
# github.com/RTCGA/RTCGA.miRNASeq. These are stem-loop totals, without isoforms. Labels follow TCGA's barcodes.
seed: 0
studies:
  kidney_top_mirnas:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class4
      patient: patient
      batch: plate
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn]
    feature_sets:
      all_mirnas: [mirna.totals]
      top_mirnas: [mirna.top_totals]
