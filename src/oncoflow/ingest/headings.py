"""Which headings name a patient, and which a technical fact such as the plate."""

import re
from functools import lru_cache

from oncoflow.tables.files.vocabulary import words_of

# ISA-Tab writes Characteristics[donor], GEOquery donor:ch1, and repeated names are numbered.
_WRAPPING = re.compile(
    r"(?i)^(characteristics|comment|(factor|parameter)[ ._]?value)[ ._]*\[?|[:._]ch[12]$| \(\d+\)$"
)
_PERSON = "patient|subject|subj|donor|participant|individual|indiv|person|volunteer|proband|animal|mouse"
_NUMBER = "ids?|identifier|no|nr|num|number|code|name|barcode|uuid|key|pseudonym"
_PATIENT = re.compile(
    r"((unique|original|study|trial|clinical|bcr|tcga|gdc|cases|submitted|anon\w*|de ?identified|blood) )*"
    rf"(({_PERSON})( ?(study |submitter |unique )?({_NUMBER}))*"
    rf"|(case|pat|pt|ind)( ?(submitter )?({_NUMBER}))+|({_NUMBER}) ?(of )?({_PERSON})"
    r"|mrn|(medical record|hospital|nhs) (no|number)|usubjid|pid|cases submitter id)"
)
_PERHAPS_PATIENT = re.compile(f"{_PERSON}|case|source name")
_TECHNICAL = re.compile(
    r"batch|plate|site|cent(er|re)|hospital|clinic\b|institut(e|ion)|lab(oratory)?|study|cohort|dataset"
    r"|date|run|order|slide|chip|array|sentrix|lane|flow ?cell|operator|technician|analyst|instrument"
    r"|machine|sequencer|scanner|platform|kit|lot|tss|collection|extraction|acquisition|acquired|injection"
    r"|scan|hybridi[sz]ation|processing|storage"
)
# What may stand beside those words. 'Tumour site' and 'date of birth' are facts about the patient.
_QUALIFIER = re.compile(
    rf"{_NUMBER}|of|at|on|utc|day|month|year|time|timestamp|position|model|type|version|index|sequence"
    r"|sample|sampling|blood|draw|sequencing|seq|library|prep(aration)?|rna|dna|ms|lc|gc|nmr|assay|reagent"
    r"|analysis|analytical|measurement|experiment|technical|clinical|medical|recruit\w+|enrol\w+|source"
)


@lru_cache(maxsize=1)
def _words(heading: str) -> str:
    return words_of(_WRAPPING.sub("", heading))


def heads_patients(heading: str) -> bool:
    """'Patient.ID', 'donor' and 'MRN' do; 'patient age' and 'patient group' do not."""
    return perhaps_heads_patients(heading) or _PATIENT.fullmatch(_words(heading)) is not None


def perhaps_heads_patients(heading: str) -> bool:
    """Whether the heading is one that is also given to groups. GEO's source_name_ch1 is the tissue."""
    return bool(_PERHAPS_PATIENT.fullmatch(_words(heading))) and not heading.startswith("source_name_ch")


def heads_technical(heading: str) -> bool:
    rest, found = _TECHNICAL.subn(" ", _words(heading).replace("tissue source site", "site"))
    return found > 0 and all(map(_QUALIFIER.fullmatch, rest.split())) and not heads_patients(heading)
