"""A study's champions and the rulings on its versions, as the runs of the experiment STUDY.champions.

Entries are only ever added. One is opened, with its reasons, before the alias moves and finished after, so
whoever comes after a kill can tell from the alias whether it took place.
"""

import json
from dataclasses import asdict, dataclass, field
from itertools import chain

from mlflow.entities import Run, ViewType

from oncoflow.errors import InputError
from oncoflow.tracking.alias_moves import take_moves
from oncoflow.tracking.markdown import as_text
from oncoflow.tracking.registry import CHALLENGER, CHAMPION, Registry

PROMOTED, FORCED, REFUSED = "promoted", "forced", "refused"
RESTORED, MOVED, REMOVED = "restored", "chosen in MLflow", "removed in MLflow"
# Before there was a history, the registered model had a list of its champions in this tag.
_EARLY_CHAMPIONS, _EARLY = "champions", "early"
_OWN_TEXT_ENDS = "\n\n---\n\n"
_LONGEST_TEXT = 4000


@dataclass(frozen=True)
class Entry:
    """What became of a version, and who held the aliases just before.

    `basis` names all that it was judged by. `mended` says that it passed against an earlier champion.
    """

    version: int
    decision: str
    reasons: list[str] = field(default_factory=list)
    champion: int | None = None
    challenger: int | None = None
    basis: str = ""
    mended: bool = False


class History:
    """Opening it records what happened since it was last open. The caller holds the workspace's lock."""

    def __init__(self, registry: Registry) -> None:
        self.registry, self.client, self.study = registry, registry.client, registry.study
        model = self.client.get_registered_model(self.study)
        # A model that was deleted and made again numbers its versions anew.
        self._model_created = model.creation_timestamp
        self._existing = registry.versions().keys()
        self.entries = [
            Entry(number, _EARLY) for number in json.loads(model.tags.get(_EARLY_CHAMPIONS, "[]"))
        ]
        runs = self._runs()
        self._written = len(runs)
        self.entries += [_entry(run) for run in runs if run.info.status == "FINISHED"]
        self._catch_up(
            [run for run in runs if (run.info.status, run.info.lifecycle_stage) == ("RUNNING", "active")]
        )

    def lineage(self) -> list[Entry]:
        """How each champion came to be, the latest last, without those rolled back, removed or deleted."""
        line: list[Entry] = []
        for entry in self.entries:
            if entry.decision == REMOVED:
                line = [past for past in line if past.version != entry.version]
            elif entry.decision == RESTORED:
                while line and line[-1].version != entry.version:
                    line.pop()
            elif entry.decision != REFUSED:
                line.append(entry)
        return [entry for entry in line if entry.version in self._existing]

    def set_aside(self) -> set[int]:
        """The versions that a person withdrew, or passed over as challenger, and has not crowned since."""
        versions: set[int | None] = set()
        for entry in self.entries:
            if entry.decision in (REFUSED, _EARLY):
                continue
            versions.add(entry.challenger)
            # An older version is put back on purpose; the gates put one back only after a file is mended.
            went_back = entry.decision != PROMOTED and entry.version <= (entry.champion or 0)
            if went_back or entry.decision == RESTORED:
                versions.add(entry.champion)
            if entry.decision != REMOVED:
                versions.discard(entry.version)
        return {version for version in versions if version}

    def rule(
        self, version: int, decision: str, reasons: list[str], *, basis: str = "", mended: bool = False
    ) -> None:
        """Record a decision. Unless it is a refusal, the version becomes the champion."""
        aliases = self.registry.aliases()
        entry = Entry(
            version, decision, reasons, aliases.get(CHAMPION), aliases.get(CHALLENGER), basis, mended
        )
        run_id = self._open(entry)
        if decision != RESTORED:
            self._tag(version, "promotion_reasons", " ".join(reasons)[:_LONGEST_TEXT])
        if decision != REFUSED:
            self.client.set_registered_model_alias(self.study, CHAMPION, str(version))
        self._finish(run_id, entry)

    def roll_back(self) -> tuple[int, int]:
        """Make the champion before the present one champion again. Gives both their numbers."""
        present = int(self.registry.version(CHAMPION).version)
        earlier = [entry.version for entry in self.lineage() if entry.version != present]
        if not earlier:
            raise InputError(f"Version {present} is the first champion of {self.study!r}: none came before.")
        self.rule(earlier[-1], RESTORED, [f"Version {present} was rolled back."])
        return present, earlier[-1]

    def _catch_up(self, unfinished: list[Run]) -> None:
        aliases = self.registry.aliases()
        moves = take_moves(self.registry.store.uri, self.study, CHAMPION)
        for version, when in chain(moves, [(aliases.get(CHAMPION), None)]):
            if when and when < self._model_created:
                continue
            while unfinished:
                entry = _entry(run := unfinished.pop())
                if entry.decision in (PROMOTED, FORCED, RESTORED) and entry.version != version:
                    self.client.set_terminated(run.info.run_id, "KILLED")
                else:
                    self._finish(run.info.run_id, entry)
            if version != (champion := self._champion()):
                decision = MOVED if version else REMOVED
                entry = Entry(version or champion or 0, decision, [], champion, aliases.get(CHALLENGER))
                self._finish(self._open(entry, when), entry)

    def _champion(self) -> int | None:
        moves = [entry for entry in self.entries if entry.decision != REFUSED]
        return moves[-1].version if moves and moves[-1].decision != REMOVED else None

    def _runs(self) -> list[Run]:
        """Those deleted in the UI too, which MLflow only hides."""
        experiment = self.client.get_experiment_by_name(f"{self.study}.champions")
        if experiment is None:
            return []
        wanted = f"tags.model_created = '{self._model_created}'"
        runs = self.client.search_runs([experiment.experiment_id], wanted, ViewType.ALL, max_results=50_000)
        return sorted(runs, key=lambda run: int(run.data.tags["number"]))

    def _open(self, entry: Entry, when: int | None = None) -> str:
        self._written += 1
        fields = {key: json.dumps(value) for key, value in asdict(entry).items() if key != "reasons"}
        tags = fields | {
            "number": str(self._written),
            "model_created": str(self._model_created),
            "reasons": "\n".join(entry.reasons)[:_LONGEST_TEXT],
            "mlflow.note.content": _account(entry),
        }
        experiment = self.registry.store.experiment(f"{self.study}.champions")
        name = f"Version {entry.version} {entry.decision}"
        return self.client.create_run(experiment, start_time=when, tags=tags, run_name=name).info.run_id

    def _finish(self, run_id: str, entry: Entry) -> None:
        if entry.decision == RESTORED and entry.champion:
            self._tag(entry.champion, "promotion", "rolled back")
        elif entry.decision in (PROMOTED, FORCED, REFUSED) and entry.version in self._existing:
            description = self.client.get_model_version(self.study, str(entry.version)).description or ""
            # Whatever a person wrote there stays, below the account.
            theirs = description.split(_OWN_TEXT_ENDS, 1)[-1]
            self.client.update_model_version(
                self.study, str(entry.version), _account(entry) + _OWN_TEXT_ENDS + theirs
            )
            self._tag(entry.version, "promotion", entry.decision)
        self.client.set_terminated(run_id)
        self.entries.append(entry)

    def _tag(self, version: int, key: str, value: str) -> None:
        if version in self._existing:
            self.client.set_model_version_tag(self.study, str(version), key, value)


def _entry(run: Run) -> Entry:
    tags = run.data.tags
    fields = {key: json.loads(tags[key]) for key in Entry.__annotations__ if key != "reasons"}
    return Entry(reasons=tags["reasons"].splitlines(), **fields)


def _account(entry: Entry) -> str:
    """The first reason is on the first line, since a list of versions shows no more."""
    first, *others = [as_text(reason) for reason in entry.reasons] or [""]
    lines = [
        f"{entry.decision[0].upper()}{entry.decision[1:]}. {first}",
        "",
        *(f"- {line}" for line in others),
    ]
    return "\n".join(lines).strip()[:_LONGEST_TEXT]
