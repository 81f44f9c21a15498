# Three kidney cancers, and normal kidney split by study: a flat CNN against a tree of binary CNNs.
# Plate nearly determines the study among the normals: see kidney_confounding.yaml.
# Source: TCGA KIRC, KIRP and KICH miRNA-seq (Broad GDAC Firehose, 2015-11-01), as packaged in
# github.com/RTCGA/RTCGA.miRNASeq. These are stem-loop totals, without isoforms. Labels follow TCGA's barcodes.
seed: 0
studies:
  kidney_6class:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class6
      patient: patient
      batch: plate
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn, cnn_tree]
    model_options:
      cnn_tree:
        tree:
          - [KIRC_normal, [KICH_normal, KIRP_normal]]
          - [KICH_tumour, [KIRC_tumour, KIRP_tumour]]
