# Overall survival of diffuse large B-cell lymphoma under CHOP, in years.
# Source: Lenz et al. 2008 (GSE10846), 3,833 probes, from the R package bujar.
# The patients who were given R-CHOP are in lenz_rchop.csv.gz, and can be scored with `oncoflow predict`.
studies:
  lymphoma_survival:
    samples: {path: data/survival/surv_dlbcl/lenz_chop_samples.csv, id: sample, time: time, event: event, horizons: [1, 3, 5]}
    layers:
      rna: {kind: table, path: data/survival/surv_dlbcl/lenz_chop.csv.gz}
