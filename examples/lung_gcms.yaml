# Lung adenocarcinoma against healthy controls, from GC-MS of serum. A second cohort serves to test `predict`:
#   oncoflow predict lung_gcms --layer gcms=data/nmr/lung_gcms/sample_metabolites_test.txt --output scores.csv
# Source: Metabolomics Workbench ST000368 and ST000369, labelled by their depositors, from github.com/jrash/metabochem.
studies:
  lung_gcms:
    samples:
      path: data/nmr/lung_gcms/sample_factors_training.txt
      id: Sample name
      label: Cancer status
      where: {Organ: Serum}
      relabel: {Adenocarcnoma: Adenocarcinoma, Adenosquamous: Adenocarcinoma}
      positive: Adenocarcinoma
    layers:
      gcms: {kind: table, path: data/nmr/lung_gcms/sample_metabolites_training_excol_fix.csv, transform: log}
