# All miRNAs against the top 50, which are chosen inside each fold, with their four isoform types.
# Source: TCGA-HNSC isoform expression quantification, as downloaded from portal.gdc.cancer.gov, with miRBase 21.
# The three tumour sites are a model-labelled grouping of GDC's tissue_or_organ_of_origin.
seed: 0
studies:
  hnsc_top_mirnas:
    samples:
      path: data/isomir/tcga_hnsc_isoforms/labels.tsv
      id: sample
      label: class4
      classes: [normal, larynx, oral_cavity, oropharynx]
      patient: patient
    layers:
      mirna:
        kind: isomir
        path: data/isomir/tcga_hnsc_isoforms/isoforms.tar.xz
        file_sheet: data/isomir/tcga_hnsc_isoforms/gdc_sample_sheet.isoforms.tsv
        annotation: data/isomir/mirbase/hsa.v21.GRCh38.gff3
    feature_sets:
      all_mirnas: [mirna.isoforms]
      top_mirnas: [mirna.top_isoforms]
    models: [logistic, cnn]
