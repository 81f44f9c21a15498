"""The three theses' studies written the usual way: scikit-learn pipelines, Optuna and MLflow."""
