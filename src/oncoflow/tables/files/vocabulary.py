"""What the names of rows and columns say about their contents."""

import re

_FEATURE_ID = re.compile(
    r"(cg|rs|nv-)\d{2,}.*|ch\.[\dXY]+\..*|ENS[A-Z]*[GT]R?\d{6,}.*|N_unmapped|ILMN_\d+|\d+(_[a-z])?_at"
    r"|[a-z]{3}-(mi[rR]|let)-.*|MIMAT\d+.*|HMDB\d+|CHEBI:\d+"
)
_SHIFT = re.compile(
    r"(X|ppm[_ ]?|[Bb]in[._ ]?)?\[?-?\d{1,2}[.,]\d+(\s*(\.{2,3}|-)\s*-?\d{1,2}([.,]\d+)?)?\]?(\s?ppm)?"
)
_SAMPLE_ID = re.compile(
    r"(TCGA|TARGET|GTEX)[-.].*|GSM\d+.*|[SED]RR\d+.*|X?\d{10,12}_R\d\dC\d\d.*|.*\.bam"
    r"|(?i:(s|sample|patient|subject|case|control|ctrl|tumou?r|normal|qc)[-_. ]?\d+)"
)
_SAMPLE_HEADING = re.compile(
    r"(samples?|specimen|patient|subject|case|barcode)( ?(id|name|barcode|no|number|code))?"
)
_FEATURE_HEADING = re.compile(
    r"((hgnc|hugo|ensembl|entrez) )?(genes?|probes?|probe ?set|cpg|features?|metabolites?|compounds?"
    r"|analytes?|mirna|mir|transcript|protein|peak|variable|symbol|ilmn|target)( ?(id|name|symbol))?"
    r"|ensembl( id)?|id ref|composite element ref|ppm|bin|bin range ppm|chemical shift"
)
_LABEL = (
    r"(class|label|group|factor|condition|diagnosis|disease|outcome|phenotype|status|response|target"
    r"|subtype)(e?s)?"
)
_SUMMARY = r"(grand )?totals?|sum|mean|average|median"
_SAMPLE_CODE = re.compile(
    rf"(.* )?({_LABEL}|id|batch|plate|cohort|split|fold|sex|gender|stage|grade)( (code|num|number|no))?"
    r"|(.* )?id .*|(sample|patient|subject|run|injection|acquisition|case)( ?(id|name|no|number|order|type))?"
    r"|(is|has) .*|idx|index|row|no|code|order|y|yvec|event|date|year|site|type|cent(er|re)|hospital"
    r"|replicate|smoker|smoking|treatment|tumou?r|cancer|qc|"
)
_SAMPLE_QUANTITY = re.compile(
    rf"(age|bmi|survival|os|pfs|dfs|days to|follow up)( .*)?|(patient|subject) age|time|{_SUMMARY}"
)
_ABOUT_FEATURE = re.compile(
    r"(.* )?id|idx|index|row|no|chr|chrom|chromosome|(chrom )?(start|end)|pos|position|mapinfo|strand"
    r"|(gene |effective )?length|entrez|genomic coordinate|(row |average )?(m ?z|rt|retention (time"
    r"|index))( .*)?|mz(min|max|med)|rt(min|max|med)|npeaks|ri|(exact |neutral |molecular )?(mass|weight)"
    rf"|protein group|charge|ppm|pubchem|kegg|{_SUMMARY}|"
)
DETECTION_P = re.compile(
    r"(?i)[ ._-]*(detection[ ._]?p|(?<![a-z])p(?=[ ._-]?val))([ ._-]?val(ue)?s?)?(?![a-z])[ ._-]*"
)
_CONTROL = re.compile(
    r"(?i)(?<![a-z])([a-z]?qcs?|pool(ed)?|bla?n?k|std|standard|cal(ibrator)?|ref(erence)?|nist|srm|ltr|buffer"
    r"|water|pbs|ipc|(neg|pos)(ative|itive)?[ _-]?(control|ctrl)"
    r"|(sample|plate)[ _]control|control[ _]sample)(?![a-z])"
)


def words_of(name: str) -> str:
    """A name in lower case with single spaces between its words: SampleID and sample.id give 'sample id'."""
    return " ".join(
        re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=ID)(?=[A-Z][a-z])", " ", name))
    ).lower()


def is_feature_id(label: str) -> bool:
    """Whether a label is a probe, an Ensembl id, a miRNA or another accession."""
    return _FEATURE_ID.fullmatch(label) is not None


def is_chemical_shift(label: str) -> bool:
    return _SHIFT.fullmatch(label) is not None


def is_sample_id(label: str) -> bool:
    return _SAMPLE_ID.fullmatch(label) is not None


def is_control(label: str) -> bool:
    """Whether a sample of this name would be the laboratory's own: a pool, a blank or a standard."""
    return _CONTROL.search(label) is not None


def is_detection_p(name: str) -> bool:
    return DETECTION_P.search(name) is not None


def heads_samples(name: str) -> bool:
    """Whether a column of this name would list samples."""
    return _SAMPLE_HEADING.fullmatch(words_of(name)) is not None


def heads_features(name: str) -> bool:
    """Whether a column of this name would list features."""
    return _FEATURE_HEADING.fullmatch(words_of(name)) is not None


def heads_labels(name: str) -> bool:
    return re.fullmatch(_LABEL, words_of(name)) is not None


def heads_ids(name: str) -> bool:
    return words_of(name) in ("", "id", "name") or heads_samples(name) or heads_features(name)


def is_summary(label: str) -> bool:
    """Whether a label is that of a spreadsheet's row of totals or means."""
    return re.fullmatch(f"(?i)({_SUMMARY}):?", label) is not None


def names_a_code(name: str) -> bool:
    """Whether whole numbers under this name would be a sample's class, batch or id."""
    return _is_plain(name) and _SAMPLE_CODE.fullmatch(words_of(name)) is not None


def describes_samples(name: str) -> bool:
    """Whether any numbers under this name would be facts about each sample, such as its age."""
    return _is_plain(name) and _SAMPLE_QUANTITY.fullmatch(words_of(name)) is not None


def describes_features(name: str) -> bool:
    """Whether numbers under this name are facts about each feature, such as its length, and no sample."""
    return _is_plain(name) and _ABOUT_FEATURE.fullmatch(words_of(name)) is not None


def _is_plain(name: str) -> bool:
    # A digit marks one of a series, such as the gene ID1.
    return len(name) < 60 and not re.search(r"\d", name)
