"""The sets of a layer's GMT file that hold the most markers."""

from collections.abc import Iterator

from oncoflow.assays.contract import LayerFindings
from oncoflow.engine.enrichment import ENRICHMENT, FEWEST_MEMBERS, MOST_MEMBERS
from oncoflow.errors import counted, some
from oncoflow.panels import Panel
from oncoflow.report.subject import Subject
from oncoflow.report.wording import LEVEL

_SETS_SHOWN, _NAMES_SHOWN = 15, 6
_HEADINGS = {
    "set": "Set",
    "measured": "Measured",
    "markers": "Markers",
    "expected": "Expected",
    "q_value": "q",
    "names": "Such as",
}


def enrichment_panels(subject: Subject) -> Iterator[Panel]:
    for found in subject.evaluated.layers:
        if (table := subject.evaluated.layer_tables[found.name].get(ENRICHMENT)) is None:
            continue
        file = found.options.sets.name
        caption = (
            f"{(table['q_value'] < LEVEL).sum():,} of {counted(len(table), 'set')} of {file} "
            f"hold more significant markers than the rest of what was measured, at q < {LEVEL}. "
            f"tables/{found.name}_{ENRICHMENT} has them all."
        )
        if table.empty:
            caption = (
                f"Nothing was tested: no set of {file} has {FEWEST_MEMBERS} to {MOST_MEMBERS} "
                f"measured members. Name them as this layer does, such as {some(found.markers['name'])}."
            )
        shown = table[table["markers"] > 0].head(_SETS_SHOWN)
        shown = shown.assign(names=["; ".join(names.split("; ")[:_NAMES_SHOWN]) for names in shown["names"]])
        content = shown[list(_HEADINGS)].rename(columns=_HEADINGS)
        yield Panel(f"enrichment_{found.name}", f"Enriched sets of {found.name}", caption, content)


def enrichment_methods(found: LayerFindings) -> Iterator[str]:
    if found.options.sets:
        yield f"The sets of {found.options.sets.name} were tested for an excess of markers among the tested"
        yield "features by Wallenius' distribution, which allows for the probes per gene, with a Rao-Scott"
        yield "correction for the correlation within each set and Benjamini-Hochberg adjustment."
