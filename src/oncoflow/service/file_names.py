"""Names that other people's programs gave to files."""

# Browsers, FTP and sync clients, and the GDC's own. Not .temp, which is in every Bruker experiment.
_UNFINISHED = (
    *(".part", ".partial", ".filepart", ".tmp", ".crdownload", ".download", ".opdownload", ".aria2"),
    *(".!qb", ".!sync", ".incomplete", ".inprogress", ".uploading"),
)


def is_unfinished(name: str) -> bool:
    """Whether a transfer goes by this name until it is complete."""
    return name.lower().endswith(_UNFINISHED)


def printable(text: str) -> str:
    """Text that can be stored and shown, though it may quote a name whose bytes are not UTF-8."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
