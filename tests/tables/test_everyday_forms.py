"""A file as people save it gives the values of a clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from oncoflow.errors import InputError
from oncoflow.tables.files import rows
from oncoflow.tables.sheets.sheet import read_sheet

IDS = ["007", "8", "P-9"]
CLEAN = "sample,status,alanine,lactate\n007,case,1.5,1234.25\n8,control,-0.25,NA\nP-9,case,3,40\n"
VALUES = pd.DataFrame({"alanine": [1.5, -0.25, 3], "lactate": [1234.25, np.nan, 40]}, index=IDS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "title": "Serum panel, March\n\n" + CLEAN,
    "padded title": "Serum panel,,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "comments": "# made by hand, 2024\n" + CLEAN + "# end\n",
    "commented header": "#" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "padded cells": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("NA", "NA,"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "footnote": CLEAN + "Measured at the core facility,,,\n",
    "totals": CLEAN + "Total,,4.25,1274.25\n",
    "units": CLEAN.replace("lactate\n", "lactate\n,,(mM),(mM)\n"),
    "header again": CLEAN.replace("P-9", CLEAN.split()[0] + "\nP-9"),
    "typographic minus": CLEAN.replace("-0", "\u22120"),
    **{
        f"missing as {mark!r}": CLEAN.replace("NA", mark)
        for mark in ("", "n/a", "#N/A", "NaN", "-", ".", "None")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_values_and_labels(form, write, read):
    path = write(FORMS[form])
    pd.testing.assert_frame_equal(read(path, samples=IDS).values, VALUES)
    sheet = read_sheet(path)
    assert sheet["sample"].tolist() == IDS
    assert sheet["status"].tolist() == ["case", "control", "case"]
    np.testing.assert_array_equal(sheet["lactate"].astype(float), VALUES["lactate"])


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_the_header_that_r_writes_is_one_cell_short(separator, write, read):
    path = write('"007" "8" "P-9"\n"alanine" 1.5 -0.25 3\n"lactate" 1234.25 NA 40\n'.replace(" ", separator))
    pd.testing.assert_frame_equal(read(path, samples=IDS).values, VALUES)


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("export/table.csv", content)
        archive.writestr("__MACOSX/export/._table.csv", "\0")
    return packed.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_and_cut_ones_refused(suffix, write, read):
    packed = PACKERS[suffix](CLEAN.encode())
    path = write(packed, f"table.csv.{suffix}")
    pd.testing.assert_frame_equal(read(path).values, VALUES)
    assert read_sheet(path)["sample"].tolist() == IDS
    with pytest.raises(InputError, match="truncated"):
        read(write(packed[:-12], f"cut.csv.{suffix}"))


def test_a_workbook_gives_each_reader_its_worksheet(tmp_path, read, notices):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title, table in {
        "Levels": VALUES,
        "Samples": pd.DataFrame({"status": list("aba")}, index=IDS),
    }.items():
        sheet = book.create_sheet(title)
        for row in [
            ["Cohort of 2024"],
            [],
            ["sample", *table],
            *table.astype(object).where(table.notna(), None).itertuples(),
        ]:
            sheet.append(list(row))
    book.save(path := tmp_path / "study.xlsx")
    pd.testing.assert_frame_equal(read(path, samples=IDS).values, VALUES)
    assert read_sheet(path).to_dict("list") == {"sample": IDS, "status": list("aba")}
    assert any("'Levels', not 'Samples'" in notice for notice in notices)
    with pytest.raises(InputError, match="Did you mean 'Levels'"):
        read(path, worksheet="levls")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block_bytes", [1, 7, 33])
def test_where_blocks_are_cut_changes_nothing(line_end, block_bytes, write, read, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_CHARACTERS", block_bytes)
    text = CLEAN.replace("control", '"control\nseen ""twice""\nin May"').replace("\n", line_end)
    pd.testing.assert_frame_equal(read(write(text), samples=IDS).values, VALUES)
    with pytest.raises(InputError, match="line 6, column 'lactate'"):
        read(write(text.replace("40", "4o")), samples=IDS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-5], r"line 4 has 3 cell\(s\) where the header has 4. The file is truncated"),
        (CLEAN.replace("1.5", "1,5"), r"line 2 has 5 cell\(s\).*decimal comma"),
        (CLEAN.replace("control", '"control'), "line 3: a cell runs on"),
        (CLEAN.replace(",40", ',"40'), "line 4: a cell runs on"),
        (CLEAN.replace("case", "caf\xe9").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "is empty"),
        ("sample,status,alanine\n", "no rows"),
        ("<!DOCTYPE html>\n<html>", "web page"),
    ],
)
def test_damage_is_named_by_both_readers(text, message, write, read):
    for reader in (read, read_sheet):
        with pytest.raises(InputError, match=message):
            reader(write(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "1.5 mM"), "line 2, column 'alanine': '1.5 mM' is not a number"),
        (CLEAN.replace("1.5", "<0.1 mM"), "detection limit"),
        (CLEAN.replace("1.5", '"1,5"'), "one decimal mark"),
        (CLEAN.replace("1.5", "-Inf"), "'alanine' in sample '007'.*log of zero"),
        (CLEAN.replace("P-9", "8"), "sample id '8' occurs more than once"),
        (CLEAN.replace("lactate", "alanine"), "'alanine' occur more than once"),
        (CLEAN.replace("lactate", "2-Sep"), "'2-Sep' are dates"),
        (CLEAN.replace("alanine", ""), "column 3 holds numbers but has no name"),
        ('sample,a,b\n007,"1,234",56\n8,7,"12,345"\n', "decimal mark or a thousands separator"),
        ("sample;a;b\n007;1.234;56\n8;7;12.345\n", "decimal mark or a thousands separator"),
        ("sample,status,site\n007,case,Oslo\n8,control,Lyon\n", "Is it a sample sheet"),
    ],
)
def test_an_ambiguous_matrix_is_refused(text, message, write, read):
    with pytest.raises(InputError, match=message):
        read(write(text), samples=IDS)


def test_labels_that_look_missing_stay_labels(write):
    sheet = read_sheet(
        write("id,er,drug,group,stage,site\na,+,None,ND,-,Zu\u0308rich\nb,-,taxol,T2D,II,NA\n")
    )
    assert sheet.fillna("gap").to_numpy().tolist() == [
        ["a", "+", "None", "ND", "gap", "Zürich"],
        ["b", "-", "taxol", "T2D", "II", "gap"],
    ]


def test_unnamed_and_repeated_columns_get_names_of_their_own(write):
    assert list(read_sheet(write(",label,label\na,x,y\nb,y,x\n"))) == ["column 1", "label (1)", "label (2)"]


def test_a_wrong_path_or_format_says_what_to_do(write, read):
    with pytest.raises(InputError, match=r"Did you mean 'counts\.tsv'"):
        read(write(CLEAN, "counts.tsv").with_name("count.tsv"))
    with pytest.raises(InputError, match=r"IDAT.*SeSAMe"):
        read(write(b"IDAT", "a_Grn.idat.gz"))
