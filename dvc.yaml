# The pipeline of every study in params.yaml. `oncoflow run` and `dvc repro` both follow this file.
# oncoflow keeps these stages up to date. Add your own beside them.
stages:
  # Writes what each later stage depends on: its resolved settings, the inputs' hashes and the code's.
  plan:
    foreach: ${studies}
    do:
      cmd: oncoflow stage plan ${key}
      always_changed: true
      outs:
        - stages/${key}/ingest.json
        - stages/${key}/features.json
        - stages/${key}/train.json
        - stages/${key}/evaluate.json
  ingest:
    foreach: ${studies}
    do:
      cmd: oncoflow stage ingest ${key}
      deps:
        - stages/${key}/ingest.json
      outs:
        - stages/${key}/inputs
        - stages/${key}/cohort
  features:
    foreach: ${studies}
    do:
      cmd: oncoflow stage features ${key}
      deps:
        - stages/${key}/features.json
        - stages/${key}/cohort
      outs:
        - stages/${key}/features
  train:
    foreach: ${studies}
    do:
      cmd: oncoflow stage train ${key}
      deps:
        - stages/${key}/train.json
        - stages/${key}/cohort
        - stages/${key}/features
      outs:
        - stages/${key}/training.zip
        - stages/${key}/models
  evaluate:
    foreach: ${studies}
    do:
      cmd: oncoflow stage evaluate ${key}
      deps:
        - stages/${key}/evaluate.json
        - stages/${key}/inputs
        - stages/${key}/cohort
        - stages/${key}/features
        - stages/${key}/training.zip
        - stages/${key}/models
      outs:
        - stages/${key}/summary
        - stages/${key}/results
  # Always runs, since a stage restored from DVC's cache runs no code and so tells MLflow nothing.
  register:
    foreach: ${studies}
    do:
      cmd: oncoflow stage register ${key}
      always_changed: true
      deps:
        - stages/${key}/summary
        - stages/${key}/models
        - stages/${key}/results
      # Your own files may lie here, so DVC must neither empty the folders nor store them.
      outs:
        - results/${key}/predictions.csv: {persist: true}
        - results/${key}/leaderboard.csv: {persist: true}
        - results/${key}/markers.csv: {persist: true}
        - results/${key}/report.html: {persist: true}
        - results/${key}/figures: {persist: true, cache: false}
        - results/${key}/tables: {persist: true, cache: false}
