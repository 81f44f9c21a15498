"""Downloading public cohorts into a workspace, each with its study in params.yaml."""

from oncoflow.sources.gdc import fetch_gdc
from oncoflow.sources.metabolights import fetch_metabolights
from oncoflow.sources.workbench import fetch_workbench

__all__ = ["fetch_gdc", "fetch_metabolights", "fetch_workbench"]
