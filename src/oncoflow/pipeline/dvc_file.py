"""A workspace's dvc.yaml: this release's stages, beside any that the user added."""

import io
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from oncoflow.errors import InputError, some
from oncoflow.files import keep_copy, replacing
from oncoflow.pipeline.publishing import adopt_results

SHIPPED = Path(__file__).with_name("stages.yaml")


def refresh_stages(root: Path) -> bool:
    """Bring oncoflow's stages in dvc.yaml up to date. True if that changed the file."""
    path, text = root / "dvc.yaml", SHIPPED.read_text()
    if not path.exists() or path.read_bytes() == text.encode():
        return False
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document = yaml.load(path)
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    stages = document.get("stages") if isinstance(document, dict) else None
    ours = (
        [name for name, stage in stages.items() if _is_ours(name, stage)] if isinstance(stages, dict) else []
    )
    if not stages or not ours:
        raise InputError(
            f"{path} is not oncoflow's, and a workspace needs its own. "
            f"Give it a folder inside the project: `oncoflow init {root / 'oncoflow'}`."
        )
    shipped = yaml.load(text)["stages"]
    added = {name: stage for name, stage in stages.items() if name not in ours}
    if taken := [name for name in added if name in shipped]:
        raise InputError(
            f"{path}: oncoflow needs the stage name {some(taken)}. Give your stage another name."
        )
    if {name: stages[name] for name in ours} == dict(shipped):
        return False
    for name in set(ours) - set(shipped):
        del stages[name]
    stages.update(shipped)
    written = io.StringIO()
    yaml.dump(document, written)
    adopt_results(root)
    keep_copy(path, "now has this release's stages, beside any that you added")
    with replacing(path.resolve()) as draft:
        draft.write_text(written.getvalue() if added or len(document) > 1 else text, "utf-8")
    return True


def _is_ours(name: str, stage: object) -> bool:
    return f"oncoflow stage {name} ${{key}}" in str(stage)
