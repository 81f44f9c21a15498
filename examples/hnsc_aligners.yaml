# One aligner against another, and totals against four and ten isoform types.
# The `sea` layer is not public: TCGA's reads are under controlled access. Align them with isomiR-SEA, and
# put one output for each sample, named after its barcode, in the folder below.
# Source: TCGA-HNSC isoform expression quantification, as downloaded from portal.gdc.cancer.gov, with miRBase 21.
# The three tumour sites are a model-labelled grouping of GDC's tissue_or_organ_of_origin.
seed: 0
studies:
  hnsc_aligners:
    samples:
      path: data/isomir/tcga_hnsc_isoforms/labels.tsv
      id: sample
      label: class4
      classes: [normal, larynx, oral_cavity, oropharynx]
      patient: patient
    layers:
      gdc:
        kind: isomir
        path: data/isomir/tcga_hnsc_isoforms/isoforms.tar.xz
        file_sheet: data/isomir/tcga_hnsc_isoforms/gdc_sample_sheet.isoforms.tsv
        annotation: data/isomir/mirbase/hsa.v21.GRCh38.gff3
      sea: {kind: isomir, path: data/isomir/tcga_hnsc_isomirsea}
    feature_sets:
      gdc_totals: [gdc.totals]
      gdc_four_types: [gdc.isoforms]
      sea_totals: [sea.totals]
      sea_four_types: [sea.four_types]
      sea_ten_types: [sea.isoforms]
    models: [logistic, cnn]
