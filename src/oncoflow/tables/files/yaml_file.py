"""Reading params.yaml and adding to it. YAML 1.2, as DVC reads it. Loads no scientific library."""

import io
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from oncoflow.errors import InputError
from oncoflow.files import replacing
from oncoflow.tables.files import limits
from oncoflow.tables.files.spelling import composed
from oncoflow.tables.files.streams import open_text

_PASTED = "it has no-break spaces, as pasted from a page. Type plain spaces"
_TOO_DEEP = f"nested more than {limits.YAML_DEPTH} deep, the limit, or an alias is inside its own anchor"


class _Refused(ConstructorError):
    """Valid YAML that is past a limit, or is not what its author meant."""

    def __init__(self, problem: str, node: Node) -> None:
        super().__init__(problem=problem, problem_mark=node.start_mark)


class _AsWritten(SafeConstructor):
    """Keeps as text the labels that a whole number or a date would respell: 007, 1_2, 2024-01-05.

    The schema turns such text into a number where it wants one.
    """

    def construct_document(self, node: Node) -> Any:
        """Measure the document with its aliases expanded, before anything is built."""
        pending, total = [(node, 1)], 0
        while pending:
            part, depth = pending.pop()
            if isinstance(part, ScalarNode):
                total += len(part.value) // 100
            elif depth > limits.YAML_DEPTH:
                raise _Refused(_TOO_DEEP, part)
            else:
                inner = chain.from_iterable(part.value) if isinstance(part, MappingNode) else part.value
                pending += [(child, depth + 1) for child in inner]
            total += 1
            if total + len(pending) > limits.YAML_VALUES:
                raise _Refused(
                    f"more than {limits.YAML_VALUES:,} values with aliases expanded, the limit", part
                )
        return super().construct_document(node)

    def whole_number(self, node: ScalarNode) -> int | str:
        return int(node.value) if re.fullmatch(r"0|-?[1-9][0-9]*", node.value) else node.value

    def text(self, node: ScalarNode) -> str:
        if node.style is None and re.match("[\u201c\u201d\u2018\u2019\u201e]", node.value):
            raise _Refused(f"{node.value} has a word processor's curly quotes. Type plain ones", node)
        if node.style is None and re.search("^\u00a0|[:-]\u00a0", node.value):
            raise _Refused(_PASTED, node)
        # Labels are composed as the sheet's are. A path must keep the spelling of the file system.
        text = self.construct_scalar(node)
        return text if "/" in text or "." in text else composed(text)


_AsWritten.add_constructor("tag:yaml.org,2002:int", _AsWritten.whole_number)
for _tag in ("str", "timestamp", "value"):
    _AsWritten.add_constructor(f"tag:yaml.org,2002:{_tag}", _AsWritten.text)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The file's keys and values. An empty file has none."""
    return _parse(_text(Path(path)), path)


def add_study(params_path: str | Path, name: str, mapping: Mapping[str, Any]) -> None:
    """Add a study to params.yaml, keeping the file's comments. One of that name must not be there."""
    path = Path(params_path)
    text = _text(path) if path.exists() else ""
    studies = _parse(text, path).get("studies") or {}
    if not isinstance(studies, dict):
        raise InputError(f"{path}: 'studies' must hold a name and its settings for each study.")
    if name in studies:
        raise InputError(f"{path} already has a study named {name!r}. Remove it, or choose another name.")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(text)
    written = io.StringIO()
    if document is None:
        # A file of comments alone loads as nothing.
        written.write(text if text.endswith("\n") or not text else text + "\n")
        document = {}
    if not studies:
        document["studies"] = {}
    document["studies"][name] = _plain(mapping)
    yaml.dump(document, written)
    with replacing(path.resolve()) as draft:
        draft.write_text(written.getvalue(), encoding="utf-8")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = YAML().seq(_plain(item) for item in value)
        items.fa.set_flow_style()
        return items
    return value.as_posix() if isinstance(value, Path) else value


def _text(path: Path) -> str:
    with open_text(path) as stream:
        text = stream.read(limits.YAML_BYTES + 1)
    if len(text) > limits.YAML_BYTES:
        raise InputError(
            f"{path} is larger than {limits.YAML_BYTES // 1024} KB, the limit. Keep data out of it."
        )
    return text


def _parse(text: str, where: object) -> dict[str, Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _AsWritten
    try:
        document = yaml.load(text)
    except RecursionError:
        raise InputError(f"{where}: {_TOO_DEEP}.") from None
    except (YAMLError, TypeError, ValueError, LookupError, AssertionError) as error:
        raise InputError(_explained(error, text, where)) from None
    if document is not None and not isinstance(document, dict):
        raise InputError(f"{where} must hold keys and their values, such as 'studies:'.")
    return document or {}


def _explained(error: Exception, text: str, where: object) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{where} is not valid YAML: {' '.join(str(error).split())}"
    line = [*text.split("\n"), ""][mark.line]
    problem = str(getattr(error, "problem", "")).split(" with value")[0]
    if isinstance(error, _Refused) or "\u00a0" in line:
        return f"{where}, line {mark.line + 1}: {problem if isinstance(error, _Refused) else _PASTED}."
    if isinstance(error, DuplicateKeyError):
        advice = "Keep one of the two."
    elif "\t" in line:
        advice = "Use spaces, not tabs."
    elif "\\" in line:
        advice = "Write paths with '/', or within single quotes."
    elif "alias" in str(error) or "mapping values" in problem:
        advice = "Check the indentation, and quote a value that starts with '*' or holds ': '."
    else:
        advice = "Check the indentation, quotes and brackets here and just above."
    return f"{where}, line {mark.line + 1}: {problem}. {advice}"
