"""Which headings name a patient, which a technical fact such as the plate, and which the follow-up."""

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
_ENDPOINT = (
    r"os|pfs|pfi|dfs|dfi|dss|rfs|efs|dmfs|drfs|css|bcss|ttp|fu|futime|fustat|surv|survival|follow ?up|vital"
    r"|death|dead|died|deceased|alive|censor|censored|censoring|censorship|event|contact"
)
_OF_AN_ENDPOINT = (
    r"time|days?|weeks?|months?|mos?|years?|yrs?|status|stat|indicator|ind|flag|date|age|cause|at|to|of|in"
    r"|last|known|overall|progression|disease|relapse|recurrence|metastasis|distant|specific|free|interval"
    r"|new|tumou?r|after|initial|treatment|dx|from|diagnosis|diagnoses|demographic|cr|t|e|\d+"
)
_FOLLOW_UP = re.compile(
    rf"(({_OF_AN_ENDPOINT}) )*({_ENDPOINT})(time|status|event|months|days)?"
    rf"( ({_ENDPOINT}|{_OF_AN_ENDPOINT}))*"
    r"|(time|days|months|years) to (tumou?r )?(progression|relapse|recurrence|metastasis)"
)
# Found in every heading that `_FOLLOW_UP` matches, and much quicker to look for.
FOLLOW_UP_HINT = rf"(?i){_ENDPOINT}|follow|progression|relapse|recurrence|metastasis"


@lru_cache(maxsize=1)
def _words(heading: str) -> str:
    return words_of(_WRAPPING.sub("", heading))


def heads_patients(heading: str) -> bool:
    """'Patient.ID', 'donor' and 'MRN' do; 'patient age' and 'patient group' do not."""
    return perhaps_heads_patients(heading) or _PATIENT.fullmatch(_words(heading)) is not None


def perhaps_heads_patients(heading: str) -> bool:
    """Whether the heading is one that is also given to groups. GEO's source_name_ch1 is the tissue."""
    return bool(_PERHAPS_PATIENT.fullmatch(_words(heading))) and not heading.startswith("source_name_ch")


def heads_follow_up(heading: str) -> bool:
    """'OS.time', 'PFI' and 'days_to_death' do; the gene OS9, the drug 5-FU and 'cell death score', do not."""
    is_symbol = re.fullmatch(r"[A-Za-z]+-?\d+|(\d+-?)?FU", heading) is not None
    return not is_symbol and _FOLLOW_UP.fullmatch(_words(heading)) is not None


def heads_technical(heading: str) -> bool:
    rest, found = _TECHNICAL.subn(" ", _words(heading).replace("tissue source site", "site"))
    return found > 0 and all(map(_QUALIFIER.fullmatch, rest.split())) and not heads_patients(heading)
