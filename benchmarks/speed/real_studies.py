"""Each thesis's study on a real cohort, as examples/ has it, beside the usual way. Needs ONCOFLOW_DATA."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Ratio, real_data
from benchmarks.speed.studies import side_by_side
from oncoflow.tables.files.yaml_file import read_yaml

_EXAMPLES = {"methylation": "lihc", "isomir": "hnsc_isoforms", "nmr": "rcc_urine"}


def run(large: bool, seed: int) -> Iterator[Ratio]:
    for kind, name in _EXAMPLES.items() if "ONCOFLOW_DATA" in os.environ else []:
        yield side_by_side(kind, partial(_example, name), f"{name}.yaml", trials=4 if large else 2)


def _example(name: str, data: Path) -> dict:
    data.symlink_to(real_data())
    return read_yaml(Path(__file__).parents[2] / "examples" / f"{name}.yaml")["studies"][name]
