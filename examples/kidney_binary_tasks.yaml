# Every binary task: subtype against subtype, and normal against each subtype.
# Source: TCGA KIRC, KIRP and KICH miRNA-seq (Broad GDAC Firehose, 2015-11-01), as packaged in
# github.com/RTCGA/RTCGA.miRNASeq. These are stem-loop totals, without isoforms. Labels follow TCGA's barcodes.
seed: 0
studies:
  kidney_binary_tasks:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class4
      patient: patient
      batch: plate
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn]
    evaluation: {binary_tasks: true}
