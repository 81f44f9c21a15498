"""Damaged files end in a result or an InputError, never in another exception or a warning."""

import gzip
import io
import random
import tarfile
from contextlib import suppress

import pandas as pd
import pytest

from oncoflow.errors import InputError
from oncoflow.tables.files.yaml_file import read_yaml
from oncoflow.tables.matrices.options import StudyIds
from oncoflow.tables.sheets.sheet import read_sheet
from tests.tables.test_cases import CASES
from tests.tables.test_everyday_forms import CLEAN, EUROPEAN, VALUES, zipped
from tests.tables.test_formats import BETAS, GEO, MANIFESTS, STAR

MWTAB = """#METABOLOMICS WORKBENCH
SUBJECT_SAMPLE_FACTORS\t-\ta\tDiet:fat | Sex:F\tAge=3
SUBJECT_SAMPLE_FACTORS\t-\tb\tDiet:lean\t
MS_METABOLITE_DATA_START
Samples\ta\tb
Factors\tDiet:fat\tDiet:lean
urea\t1\t2
urea\t3
MS_METABOLITE_DATA_END
"""
TEXTS = [
    *(CLEAN, EUROPEAN, BETAS, GEO, STAR.format(5), MWTAB, *MANIFESTS.values()),
    "cg00000001\t0.5\ncg00000002\tNA\n",
    "Sample,a,b,c\nLabel,x,y,x\n1.33,1,2,3\n1.34,4,5,6\n",
    "Hybridization REF\ta\ta\nComposite Element REF\tBeta_Value\tGene_Symbol\ncg00000001\t0.5\tA\n",
    "Geneid\tChr\tStart\tEnd\tStrand\tLength\tx/a.bam\nU2\t1\t5\t9\t+\t5\t60\n",
    "metabolite_identification\tchemical_shift\tsmallmolecule_abundance_std_error_sub\ta\nurea\t[1 .. "
    "2]\t\t5\n",
    "ID_REF,a Methylated signal,a Unmethylated signal,a Detection Pval\ncg00000001,5,9,0\n",
    "File ID\tFile Name\tSample ID\nx\tone.txt\ta, a\n",
    "seed: 1\nstudies:\n  a: &a {x: [1, 'b', 007], y: 0.5}\n  b:\n    <<: *a\n    z: |\n      text\n",
]
EXPORTS = [
    *("olink_long/npx.csv", "msdial_alignment/Height_0.txt", "maxquant_protein_groups/proteinGroups.txt"),
    *("nanostring_rcc_folder/rcc/S01.RCC", "cbioportal_blank_symbols/data_mrna.txt"),
]
OPTIONS = [
    {},
    {"value": "NPX"},
    {"value": "a"},
    {"repeats": "sum"},
    {"sample_pattern": "{sample}*"},
    {"keep": ["c*"]},
]
PIECES = [
    *'\t\n\r,;" #.-e0[]{}:&*!?|\0\ufeff\u00a0é²',
    "",
    "NA",
    "1e999",
    "-inf",
    "1,234",
    "9" * 25,
    "\n\n",
    "!!int ",
    "%YAML 1.1\n",
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 3, 20, 1000])
        piece = rng.choice([rng.choice(PIECES).encode()] * 8 + [content[start:stop] * 2, rng.randbytes(1)])
        if rng.random() < 0.15 and stop - start in (1, 3):
            content = content.replace(content[start:stop] or b"a", piece)
        else:
            content = content[:start] + piece + content[stop:]
    return content


def binary_files():
    workbook, archive = io.BytesIO(), io.BytesIO()
    pd.DataFrame(VALUES).to_excel(workbook)
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("a.csv")
        member.size = len(CLEAN)
        tar.addfile(member, io.BytesIO(CLEAN.encode()))
    packed = {
        "csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
        "zip": zipped(CLEAN),
        "parquet": VALUES.to_parquet(),
    }
    return [*packed.items(), ("xlsx", workbook.getvalue()), ("tar", archive.getvalue()[:1536])]


@pytest.mark.parametrize("rounds", [150, pytest.param(4000, marks=pytest.mark.slow)])
def test_damaged_files_end_in_clear_errors(rounds, write, read, notices):
    rng = random.Random(rounds)
    seeds = [*(("txt", text.encode()) for text in TEXTS), *binary_files()]
    seeds += [("txt", (CASES / export).read_bytes()) for export in EXPORTS]
    betas, counts = write(BETAS, "betas.csv"), write(STAR.format(5), "folder/one.txt")
    readers = [
        read_sheet,
        read_yaml,
        read,
        lambda path: read(path, samples=["a", "b", "007", "8"]),
        lambda path: read(path, samples=StudyIds(["a", "S01", "S02"]), **rng.choice(OPTIONS)),
        lambda path: read(path, "expression"),
        lambda path: read(path, "methylation", scale=rng.choice(["beta", "m"])),
        lambda path: read(betas, "methylation", **{rng.choice(["annotation", "mask"]): path}),
        lambda path: read(counts.parent, "expression", **{rng.choice(["annotation", "file_sheet"]): path}),
    ]
    results = 0
    for _ in range(rounds):
        suffix, content = rng.choice(seeds)
        path = write(mutated(content, rng), f"damaged.{suffix}")
        for reader in readers:
            with suppress(InputError):
                reader(path)
                results += 1
        notices.clear()
    # Were everything refused at the door, the parsers would not have been tried.
    assert results > rounds / 2
