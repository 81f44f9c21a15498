"""Reading the files that users bring: sample sheets, matrices, archives and params.yaml."""
