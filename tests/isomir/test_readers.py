import gzip
import shutil
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncoflow import InputError, read_layer
from oncoflow.notices import collect_notices
from tests.isomir import files
from tests.isomir.files import Read

SHIFTS = st.integers(-3, 3)
READS = st.lists(
    st.builds(
        Read, st.sampled_from(list(files.MIRNAS)), SHIFTS, SHIFTS, st.booleans(), st.integers(1, 10**7)
    ),
    min_size=1,
    max_size=12,
)
SOME_READS = [Read(count=50), Read("miR-2", 1, -2, True, 7), Read("miR-2", 0, 1, False, 3)]


@pytest.fixture(scope="module")
def read_text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("isomir")

    def read(content, *, name="s1.txt", mirbase=files.mirbase(), **options):  # noqa: B008
        (folder / "hsa.gff3").write_text(mirbase)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_layer(folder / name, kind="isomir", annotation=folder / "hsa.gff3", **options)

    return read


def seen(table):
    row = table.iloc[0]
    return row[row > 0].to_dict()


def expected(reads, types):
    counts = Counter()
    for read in reads:
        counts[f"{read.mirna}|{getattr(read, types)}"] += read.count
        counts[f"{read.mirna}|total"] += read.count
    return dict(counts)


@given(READS)
def test_gdc_round_trip_on_both_strands(read_text, reads):
    assert seen(read_text(files.gdc(reads))) == expected(reads, "four")


@pytest.mark.parametrize("write", files.ALIGNERS)
@given(reads=READS)
def test_aligner_round_trip(read_text, write, reads):
    table = read_text(write(reads))
    assert list(table.index) == ["s1"]
    assert seen(table) == expected(reads, "ten")


@given(READS)
def test_shift_matrix_round_trip(read_text, reads):
    reads = {read[:3]: read for read in reads}.values()
    rows = [f"{read.mirna}|{read.shift5:+d}|{read.shift3}\t{read.count}\t1\n" for read in reads]
    assert seen(read_text("id\ts1\ts2\n" + "".join(rows), samples=["s1", "s2"])) == expected(reads, "four")


@pytest.mark.parametrize("write", [files.gdc, *files.ALIGNERS])
def test_a_file_saved_on_windows_and_gzipped_reads_alike(read_text, write):
    text = write(SOME_READS)
    saved = gzip.compress(("\ufeff" + text.replace("\n", "\r\n") + "\r\n").encode())
    pd.testing.assert_frame_equal(read_text(saved, name="s1.txt.gz"), read_text(text))


@pytest.mark.parametrize("write", [files.gdc, *files.ALIGNERS, lambda reads: files.mirbase()])
def test_damage_ends_in_an_input_error_or_valid_counts(read_text, write):
    rng, clean = np.random.default_rng(0), write(SOME_READS).encode()
    scraps = [b"", b"\t", b"\n", b"-", b"9" * 25, b"\xff", b"\0", b";", b",", b'"', b"nan", b"#", b" "]
    for _ in range(40):
        start = rng.integers(len(clean))
        damaged = (
            clean[:start] + scraps[rng.integers(len(scraps))] + clean[start + rng.choice([0, 1, 9, 999]) :]
        )
        with suppress(InputError):
            if clean.startswith(b"##gff"):
                table = read_text(files.gdc(SOME_READS), mirbase=damaged.decode(errors="ignore"))
            else:
                table = read_text(damaged)
            assert not (table < 0).any(axis=None)


@pytest.mark.parametrize(
    ("name", "annotation", "message"),
    [
        ("a.mirbase21.isoforms.txt", files.mirbase(release=22), "release 21, but .* is release 22"),
        ("a.txt", files.mirbase(build="GRCh37.p5"), "build 'GRCh38', but .* is on 'GRCh37'"),
        ("a.txt", files.mirbase(offset=500), "another miRBase release or genome build"),
        ("a.txt", "probe,chr\ncg1,1\n", "not a line of a miRBase GFF3"),
    ],
    ids=["release", "build", "coordinates", "other"],
)
def test_a_wrong_annotation_is_named(read_text, name, annotation, message):
    with pytest.raises(InputError, match=message):
        read_text(files.gdc(SOME_READS), name=name, mirbase=annotation)


def test_gdc_reads_outside_mature_mirnas_and_cross_mapped_ones(read_text):
    text = files.gdc([Read(count=60), Read(shift3=1, count=30)]).replace("30\t1.0\tN", "30\t1.0\tY")
    text += "mir-1\thg38:chr1:1030-1050:+\t10\t1.0\tN\tstemloop\n"
    with collect_notices() as notices:
        assert read_text(text)["miR-1|total"].item() == 90
    assert [notice[:6] for notice in notices[1:]] == ["30.00%", "10.00%"]
    assert "'s1' are cut short or filtered" in notices[0]
    assert read_text(text, cross_mapped="drop")["miR-1|total"].item() == 60
    by_hairpin = seen(read_text(text, rows="hairpin"))
    assert by_hairpin == {"mir-1|canonical": 60, "mir-1|3p": 30, "mir-1|outside": 10, "mir-1|total": 100}


def test_a_sequence_of_two_mirnas_counts_once(read_text):
    text = "seq,mir,mism,add,t5,t3,s1\nACGT,a,0,0,0,0,10\nACGT,b,0,TT,0,c,10\nACGA,b,0,0,0,0,1\n"
    assert seen(read_text(text)) == {"a|exact": 5, "a|total": 5, "b|exact": 1, "b|3p_add": 5, "b|total": 6}
    assert seen(read_text(text, cross_mapped="drop")) == {"b|exact": 1, "b|total": 1}


def test_log_isoforms_are_added_as_counts(read_text):
    text = "id\ts1\ts2\nm|0|1\t2\t0\nm|0|-1\t3\t0.5\nm|0|0(+1U)\t1\t0\n"
    assert read_text(text, scale="log", samples=["s1"]).loc["s1", "m|3p"] == pytest.approx(
        np.log2(3 + 7 + 1 + 1)
    )
    with pytest.raises(InputError, match="set `scale: log`"):
        read_text(text, samples=["s1"])
    with pytest.raises(InputError, match="too large for logs"):
        read_text(text.replace("\t3\t", "\t3000\t"), scale="log", samples=["s1"])


def test_our_own_table_reads_back(read_text):
    table = pd.concat([read_text(files.sea(SOME_READS), name=f"{sample}.txt") for sample in ("s1", "s2")])
    for saved in (table, table.filter(regex="^(?!.*total)")):
        again = read_text(saved.to_csv(index_label="sample"), name="table.csv", samples=["s1", "s2"])
        pd.testing.assert_frame_equal(again, table, check_names=False)


def test_a_download_as_folder_or_archive(tmp_path):
    for sample, reads in [("a", SOME_READS), ("b", SOME_READS[:1])]:
        folder = tmp_path / "cart" / sample
        folder.mkdir(parents=True)
        (folder / f"{sample}.mirbase21.isoforms.quantification.txt").write_text(files.gdc(reads))
        totals = "miRNA_ID\tread_count\treads_per_million_miRNA_mapped\tcross-mapped\nmir-1\t5\t1\tN\n"
        (folder / f"{sample}.mirbase21.mirnas.quantification.txt").write_text(totals)
    listed = "".join(f"{name}.mirbase21.isoforms.quantification.txt\tS-{name}\n" for name in "ab")
    (tmp_path / "sheet.tsv").write_text("File Name\tSample ID\n" + listed)
    (tmp_path / "hsa.gff3").write_text(files.mirbase())
    options = {"kind": "isomir", "file_sheet": tmp_path / "sheet.tsv", "annotation": tmp_path / "hsa.gff3"}
    table = read_layer(tmp_path / "cart", **options)
    assert table["miR-2|total"].to_dict() == {"S-a": 10, "S-b": 0}
    archive = shutil.make_archive(tmp_path / "packed", "gztar", tmp_path / "cart")
    pd.testing.assert_frame_equal(read_layer(archive, **options), table)
    with pytest.raises(InputError, match="needs `annotation`"):
        read_layer(archive, kind="isomir")
    (folder / "b.mirbase21.isoforms.quantification.txt").write_text("")
    with pytest.raises(InputError, match=r"b\.mirbase21\.isoforms.* is not in the format"):
        read_layer(tmp_path / "cart", **options)


def test_miraligner_without_freq_is_counted_by_its_names(read_text):
    def total(*reads):
        rows = "".join(f"{bases}\t{name}\tmiR-1\t0\t0\t0\t0\tmiRNA\n" for bases, name in reads)
        return seen(read_text(f"seq\tname\tmir\tmism\tadd\tt5\tt3\tDB\n{rows}"))["miR-1|total"]

    # The repeated row is one sequence on two hairpins.
    assert total(("ACGT", "seq_1_x25"), ("ACGT", "seq_1_x25"), ("ACGA", "seq_2_x3")) == 28
    assert total(("ACGT", "read1"), ("ACGT", "read2"), ("ACGT", "read2")) == 2
    with pytest.raises(InputError, match="gives no read counts"):
        total(("ACGT", "1-500"), ("ACGA", "2-30"))
