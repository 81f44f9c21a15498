"""Input past a limit is refused, by a process that may not use more than 2 GB."""

import gzip
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile

import h5py
import openpyxl
import pytest

from oncoflow.errors import InputError
from oncoflow.tables.files import limits
from oncoflow.tables.files.archives import unpacked

CAPPED = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from oncoflow import InputError
from oncoflow.tables.matrices.matrix_files import read_matrix
from oncoflow.tables.sheets.sheet import read_sheet
from oncoflow.tables.files.yaml_file import read_yaml
from oncoflow.assays.layer_options import FileOptions
readers = {"yaml": read_yaml, "sheet": read_sheet}
readers["matrix"] = lambda path: read_matrix(FileOptions(path=path), None)
outcomes = {}
for name, reader in json.loads(sys.argv[1]).items():
    start = time.process_time()
    try:
        readers[reader](name)
    except InputError as error:
        outcomes[name] = [str(error), time.process_time() - start]
print(json.dumps(outcomes))
"""


def bomb(top, repeated, megabytes):
    """Gzip members may be joined, so one packed megabyte serves many times."""
    return gzip.compress(top) + gzip.compress(repeated * (limits.MB // len(repeated))) * megabytes


def tar_header(name, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    return member.tobuf()


def write_oversized(folder):
    """For each file, its reader and the words that must be in its refusal."""
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
    files = {
        "large.yaml": (b"#" * 300_000, "yaml", "256 KB"),
        "deep.yaml": (b"a: " + b"[" * 100_000, "yaml", "30 deep"),
        "aliases.yaml": (laughs.encode(), "yaml", "aliases expanded"),
        "zeros.tsv.gz": (
            bomb(b"gene\ta\tb\n", b"g" + b"\t0.0000000" * 2 + b"\n", 4000),
            "matrix",
            "200 times",
        ),
        "line.tsv.gz": (bomb(b"", b"x", 4000), "matrix", "the limit"),
        "columns.csv": (b"a," * 2_100_000, "matrix", "2,000,000 columns"),
        "blank.csv.gz": (bomb(b"id,label\na,b\n", b"\n", 50), "sheet", "2,000,000 lines"),
        "cells.csv": (
            b"".join(b"%d" % row + b",x" * 999 + b"\n" for row in range(10_100)),
            "sheet",
            "10,000,000 cells",
        ),
        "member.tar": (tar_header("a.tsv", size=60 * limits.GB) + bytes(1024), "matrix", "50 GB"),
    }
    cases = {name: case[1:] for name, case in files.items()}
    for name, (content, _, _) in files.items():
        (folder / name).write_bytes(content)
    with (folder / "huge.tsv").open("wb") as sparse:
        sparse.truncate(51 * limits.GB)
    for name in ("zeros.zip", "zeros.xlsx"):
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.tsv", bytes(70 * limits.MB))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD5000"] = 1
    book.save(folder / "stray.xlsx")
    with h5py.File(folder / "vast.h5ad", "w") as file:
        file.create_dataset("X", (10**5, 10**5), "f4", chunks=True)
    return cases | {
        "huge.tsv": ("matrix", "50 GB"),
        "zeros.zip": ("matrix", "200 times"),
        "zeros.xlsx": ("sheet", "200 times"),
        "stray.xlsx": ("sheet", "stray cells"),
        "vast.h5ad": ("matrix", "4,000,000,000 cells"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on address space")
def test_oversized_input_is_refused_within_2_gb(tmp_path):
    cases = write_oversized(tmp_path)
    readers = json.dumps({name: reader for name, (reader, _) in cases.items()})
    # Each thread, and Arrow's own allocator, reserves address space that it never uses.
    lean = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    printed = subprocess.check_output(
        [sys.executable, "-c", CAPPED, readers], cwd=tmp_path, env=os.environ | lean
    )
    (tmp_path / "huge.tsv").unlink()
    outcomes = json.loads(printed)
    sys.stdout.writelines(f"{name}: refused in {seconds:.2f} s\n" for name, (_, seconds) in outcomes.items())
    assert {
        name: outcomes[name][0] for name, (_, words) in cases.items() if words not in outcomes[name][0]
    } == {}


@pytest.mark.parametrize(
    "name", ["../outside.txt", "inner/../../outside.txt", "..\\outside.txt", "{root}/outside.txt"]
)
def test_an_archive_cannot_write_outside_its_folder(name, tmp_path, write):
    name, packed = name.format(root=tmp_path), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, "x")
    for path in (write(packed.getvalue(), "a.zip"), write(tar_header(name) + bytes(1024), "a.tar")):
        with pytest.raises(InputError, match="points outside"), unpacked(path):
            pass


def test_links_and_too_many_files_are_refused(tmp_path, write, monkeypatch):
    link = tar_header("link", type=tarfile.SYMTYPE, linkname=str(tmp_path))
    with pytest.raises(InputError, match="a link"), unpacked(write(link + bytes(1024), "a.tar")):
        pass
    many = write(b"".join(tar_header(name) for name in "abc") + bytes(1024), "b.tar")
    with unpacked(many) as folder:
        assert sorted(file.name for file in folder.iterdir()) == ["a", "b", "c"]
    assert not folder.exists()
    monkeypatch.setattr(limits, "ARCHIVE_FILES", 2)
    with pytest.raises(InputError, match="more than 2 files"), unpacked(many):
        pass
