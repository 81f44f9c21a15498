"""The public formats, from small files written here after each format's description."""

import numpy as np
import pandas as pd
import pytest

from oncoflow.errors import InputError
from oncoflow.tables.sheets.sheet import read_sheet

STAR = """# gene-model: GENCODE v36
gene_id|gene_name|gene_type|unstranded|stranded_first|stranded_second|tpm_unstranded
N_unmapped|||900|900|900|
ENSG00000000001.5|AAA|protein_coding|{0}|1|2|0.5
ENSG00000000002.1|BBB|lncRNA|70|3|4|1.5
ENSG00000000002.1_PAR_Y|BBB|lncRNA|2|0|0|0.0
""".replace("|", "\t")
GEO = """!Series_title|"A series"
!Sample_title|"first"|"second"
!Sample_geo_accession|"GSM1"|"GSM2"
!Sample_characteristics_ch1|"tissue: tumour"|"age: 61"
!Sample_characteristics_ch1|""|"tissue: normal"
!series_matrix_table_begin
"ID_REF"|"GSM1"|"GSM2"
"cg00000001"|0.25|null
"cg00000002"|0.5|0.75
!series_matrix_table_end
""".replace("|", "\t")
BETAS = "probe,a,b\ncg00000001,0.25,0.5\ncg00000002,0.75,NA\nrs1234,0,1\n"


def test_a_gdc_download_is_named_by_its_sample_sheet(tmp_path, write, read, notices):
    rows = ["File ID\tFile Name\tSample ID\tTissue Type"]
    for count, sample in [
        (11, "TCGA-AA-0001-01A"),
        (12, "TCGA-AA-0001-11A, TCGA-AA-0001-11A"),
        (13, "TCGA-AA-0001-01A"),
    ]:
        write(STAR.format(count), f"gdc/id{count}/f{count}.star_gene_counts.tsv")
        rows.append(f"id{count}\tf{count}.star_gene_counts.tsv\t{sample}\tTumor")
    write("id\tnote\n", "gdc/id11/annotations.txt")
    sheet = write("\n".join(rows), "gdc/gdc_sample_sheet.2025-01-01.tsv")
    layer = read(tmp_path / "gdc", "expression")
    assert layer.values.to_dict("index") == {
        "TCGA-AA-0001-01A": {"ENSG00000000001": 11, "ENSG00000000002": 72},
        "TCGA-AA-0001-11A": {"ENSG00000000001": 12, "ENSG00000000002": 72},
    }
    assert layer.annotation["name"].tolist() == ["AAA", "BBB"]
    assert read_sheet(sheet)["Sample ID"].tolist() == list(layer.values.index)
    for said in ("the first by name", "'N_unmapped'", "versions were cut", "_PAR_Y"):
        assert any(said in notice for notice in notices)
    write("id\tfilename\tmd5\tsize\nid12\tid12/f12.star_gene_counts.tsv\t0\t9999\n", "gdc/MANIFEST.txt")
    with pytest.raises(InputError, match=r"f12\.star_gene_counts\.tsv is truncated"):
        read(tmp_path / "gdc", "expression")


def test_files_without_a_header_keep_their_first_gene_in_any_order(tmp_path, write, read):
    write("A1BG\t100\nTP53\t200\n__no_feature\t9\n", "counts/S1.htseq.counts")
    write("TP53\t400\nA1BG\t300\n__no_feature\t9\n", "counts/S1_2.htseq.counts")
    values = read(tmp_path / "counts", "expression", ["S1", "S1_2"]).values
    assert values.to_dict("index") == {"S1": {"A1BG": 100, "TP53": 200}, "S1_2": {"A1BG": 300, "TP53": 400}}
    write("A1BG\t500\n", "counts/S3.htseq.counts")
    with pytest.raises(InputError, match=r"S3\.htseq\.counts does not list the same features"):
        read(tmp_path / "counts", "expression")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("{0}_ReadsPerGene.out.tab", "N_unmapped\t9\t9\t9\nAAA\t{0}\t1\t2\n"),
        ("{0}.genes.results", "gene_id\ttranscript_id(s)\tlength\texpected_count\nAAA\tt1,t2\t9.5\t{0}.00\n"),
        ("{0}/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads\nAAA\t9\t8.5\t0.5\t{0}.000\n"),
        ("{0}/abundance.tsv", "target_id\tlength\teff_length\test_counts\ttpm\nAAA\t9\t8.5\t{0}\t0.5\n"),
    ],
)
def test_a_counting_programs_folder_gives_its_counts(name, text, tmp_path, write, read):
    for sample in (70, 80):
        write(text.format(sample), name.format(sample))
        write("Started job", f"{sample}/Log.out")
    assert read(tmp_path, "expression").values.to_dict() == {"AAA": {"70": 70, "80": 80}}


def test_feature_counts_names_samples_by_file_or_folder(write, read):
    top = "# Program\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t{}\t{}\nU2\t1\t5\t9\t+\t5\t60\t70\n"
    for paths in (["x/a.sorted.bam", "x/b.sorted.bam"], ["a/Aligned.out.bam", "b/Aligned.out.bam"]):
        assert read(write(top.format(*paths)), "expression").values.to_dict() == {"U2": {"a": 60, "b": 70}}


def test_a_geo_series_is_both_sheet_and_matrix(write, read):
    sheet = read_sheet(path := write(GEO))
    assert sheet.set_index("geo_accession")["tissue"].to_dict() == {"GSM1": "tumour", "GSM2": "normal"}
    np.testing.assert_array_equal(read(path, "methylation").values, [[0.25, 0.5], [np.nan, 0.75]])
    with pytest.raises(InputError, match="truncated"):
        read(write(GEO[: GEO.index('"cg00000002')]), "methylation")


@pytest.mark.parametrize(
    ("rows", "scale", "message"),
    [
        ("A,4,-1\nB,7,3", "counts", "negative.*need scale 'log'"),
        ("A,4.5,1.2\nB,7.25,3", "counts", "small fractions"),
        ("A,400000.5,1000.5\nB,599999.5,998999.5", "counts", "sums to a million"),
        ("A,4,1200\nB,7,3", "log", "sample 'b' runs from 3 to 1200"),
        ("A,1,2\nB,3,4\n44256,5,6", "counts", "'44256' look like dates"),
        ("1-Mar,1,2\n1-Mar,3,4", "counts", "are dates"),
        ("ENSG00000000001.1,1,2\nENSG00000000001.2,3,4", "counts", "occur more than once"),
    ],
)
def test_expression_that_is_not_what_it_claims_is_refused(rows, scale, message, write, read):
    with pytest.raises(InputError, match=message):
        read(write(f"gene,a,b\n{rows}\n"), "expression", scale=scale)


def test_damaged_genes_can_be_ignored_and_estimated_counts_pass(write, read, notices):
    path = write("gene,a,b\n1-Mar,1,2\n1-Mar,3,4\nA,100.5,200\n")
    assert read(path, "expression", ignore=["1-Mar"]).values.to_dict("list") == {"A": [100.5, 200]}
    assert "estimated counts" in notices[-1]


def test_genes_are_named_from_a_table_or_a_gtf(write, read):
    counts = write("gene,a\nENSG00000000001.9,5\nENSG00000000002.1,6\n")
    table = write("Gene stable ID,Gene name,Chromosome/scaffold name\nENSG00000000001,AAA,X\n", "genes.csv")
    gtf = write(
        '#!genome\nX\tsrc\tgene\t1\t9\t.\t+\t.\tgene_id "ENSG00000000001.2"; gene_name "AAA";\n', "a.gtf"
    )
    for annotation in (table, gtf):
        genes = read(counts, "expression", annotation=annotation).annotation
        assert genes.fillna("").to_dict("list") == {"name": ["AAA", "ENSG00000000002"], "chr": ["chrX", ""]}


def test_m_values_become_float32_betas(write, read):
    betas = read(write("probe,a,b\ncg00000001,0,-Inf\ncg00000002,2,Inf\n"), "methylation", scale="m").values
    np.testing.assert_array_equal(betas, np.float32([[0.5, 0.8], [0, 1]]), strict=True)


@pytest.mark.parametrize(
    ("text", "scale", "message"),
    [
        (BETAS.replace("0.75", "-2.5"), "beta", "-2.5 for 'cg00000002' in sample 'a'.*`scale: m`"),
        (BETAS.replace("0.", ""), "beta", "percentages"),
        (BETAS, "m", "as betas do"),
        (BETAS.replace("NA", "-999"), "m", "too large for M-values"),
    ],
)
def test_methylation_on_another_scale_is_refused(text, scale, message, write, read):
    with pytest.raises(InputError, match=message):
        read(write(text), "methylation", scale=scale)


@pytest.mark.parametrize("suffixes", [("_TC21", "_TC22", "_BO11"), ("", "", "")])
def test_epic_v2_replicates_are_averaged(suffixes, write, read):
    text = "probe,a,b\ncg00000001{},0.25,NA\ncg00000001{},0.75,0.125\ncg00000002{},1,0\n".format(*suffixes)
    assert read(write(text), "methylation").values.to_dict("list") == {
        "cg00000001": [0.5, 0.125],
        "cg00000002": [1, 0],
    }


@pytest.mark.parametrize(
    "header", ["a,Detection Pval,b,Detection Pval", "a.AVG_Beta,a.Detection Pval,b.AVG_Beta,b.Detection Pval"]
)
def test_detection_p_values_are_no_samples(header, write, read):
    betas = read(
        write(f"ID_REF,{header}\ncg00000001,0.25,0,0.5,0.2\ncg00000002,1,0,0,0\n"), "methylation"
    ).values
    assert betas.fillna(-1).to_dict("index") == {
        "a": {"cg00000001": 0.25, "cg00000002": 1},
        "b": {"cg00000001": -1, "cg00000002": 0},
    }


MANIFESTS = {
    "Illumina": """Illumina, Inc.,,,,
[Heading],,,,,
Loci Count ,3,,,,
[Assay],,,,,
IlmnID,Name,CHR,MAPINFO,UCSC_RefGene_Name,UCSC_RefGene_Group
cg00000001_TC21,cg00000001,1,100,AAA;AAA;BBB,Body;TSS200;Body
cg00000002_TC21,cg00000002,X,200,,
rs1234_BC11,rs1234,0,0,,
[Controls],,,,,
21630339,STAINING,-99,DNP(20K),,,,,,,
""",
    "SeSAMe": """CpG_chrm\tCpG_beg\tCpG_end\tprobeID\tgenesUniq\tdistToTSS
chr1\t99\t101\tcg00000001\tAAA;BBB\t9000;-310
chrX\t199\t201\tcg00000002\tNA\tNA
NA\tNA\tNA\trs1234\tNA\tNA
""",
}


@pytest.mark.parametrize("source", MANIFESTS)
def test_manifests_give_one_annotation(source, write, read):
    annotation = read(
        write(BETAS), "methylation", annotation=write(MANIFESTS[source], "manifest.txt")
    ).annotation
    expected = {
        "chr": ["chr1", "chrX"],
        "pos": [100, 200],
        "gene": ["AAA;BBB", np.nan],
        "promoter": [True, False],
    }
    pd.testing.assert_frame_equal(
        annotation, pd.DataFrame(expected, pd.Index(["cg00000001", "cg00000002"], name="probe"))
    )


def test_the_manifest_of_another_array_stops_the_read(write, read):
    with pytest.raises(InputError, match="only 1 of the layer's 3 probes"):
        read(write(BETAS), "methylation", annotation=write("probe,chr,pos\ncg00000001,1,5\n", "other.csv"))


@pytest.mark.parametrize(
    "mask",
    [
        "cg00000002\n",
        '"","x"\n"1","cg00000002"\n',
        "probeID\tMASK_general\ncg00000001\tFALSE\ncg00000002\tTRUE\n",
    ],
)
def test_a_mask_marks_its_probes(mask, write, read):
    layer = read(write(BETAS), "methylation", mask=write(mask, "mask.txt"))
    assert layer.annotation["masked"].to_dict() == {"cg00000001": False, "cg00000002": True, "rs1234": False}


def test_logged_values_are_not_logged_again(write, read):
    with pytest.raises(InputError, match="already logged"):
        read(write("sample,u,v\na,-1,1\nb,1,-1\n"), transform="log")


def test_a_maf_headed_by_assay_names_is_joined_through_the_assay_file(tmp_path, write, read):
    write("STUDY\n", "i_Investigation.txt")
    write(
        "Source Name\tSample Name\tFactor Value[Diet]\tTerm Source REF\nm1\ta\tfat\t\nm2\tb\tlean\t\n",
        "s_1.txt",
    )
    write("Sample Name\tMS Assay Name\na\trun2\nb\trun1\n", "a_1.txt")
    header = "metabolite_identification\tmass_to_charge\tsmallmolecule_abundance_std_error_sub\trun1\trun2\n"
    write(header + "urea\t61.0\t\t1\t2\nunknown\t90.5\t\t3\t4\nunknown\t91.5\t\t5\t6\n", "m_1.tsv")
    assert list(read_sheet(tmp_path)) == ["Source Name", "Sample Name", "Factor Value[Diet]"]
    assert read(tmp_path, samples=["a", "b"]).values.loc["a"].to_dict() == {
        "urea": 2,
        "unknown 90.5": 4,
        "unknown 91.5": 6,
    }
