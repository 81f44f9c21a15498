# Sequencer and plate are confounded with class. These studies keep one sequencer, or hold whole plates out.
# Source: TCGA KIRC, KIRP and KICH miRNA-seq (Broad GDAC Firehose, 2015-11-01), as packaged in
# github.com/RTCGA/RTCGA.miRNASeq. These are stem-loop totals, without isoforms. Labels follow TCGA's barcodes.
seed: 0
studies:
  kidney_4class_hiseq:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class4
      patient: patient
      batch: plate
      where: {machine: Illumina HiSeq 2000}
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn]
  kidney_6class_hiseq:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class6
      patient: patient
      batch: plate
      where: {machine: Illumina HiSeq 2000}
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn]
  kidney_4class_plates:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class4
      patient: patient
      batch: plate
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn]
    evaluation: {group_by: batch}
  kidney_6class_plates:
    samples:
      path: data/isomir/tcga_kidney_mirna/labels.tsv
      id: id
      label: class6
      patient: patient
      batch: plate
    layers:
      mirna: {kind: isomir, path: data/isomir/tcga_kidney_mirna/counts.tsv.gz}
    models: [logistic, cnn]
    evaluation: {group_by: batch}
