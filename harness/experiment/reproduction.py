"""Hold a fresh run to the one that gets scored, and name the cause where they differ."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from os.path import normpath
from pathlib import Path
from typing import Literal

from harness.assess.checks.findings import key_leak
from harness.core.errors import HarnessError, display_path
from harness.core.frozen import frozen
from harness.core.workspace import Workspace
from harness.experiment.identity import Identity
from harness.experiment.records.changes import changes
from harness.experiment.records.difference import Moves, run_change, within_noise
from harness.experiment.records.files_read import LastRun, digest_like, edited_files, recordable
from harness.experiment.records.record import Disagreement, Record, SecondRun
from harness.experiment.records.run_text import RunText, RunTexts
from harness.systems.base import Remark, Retrieval
from harness.systems.usercode.files import fingerprint

UNDECLARED = "the system is not deterministic or depends on something undeclared"


class NotEvidence(HarnessError):
    """The run or its figures did not reproduce, so no figure may be shown."""

    def __init__(self, state: Literal["missing", "differs"], message: str, remedy: str) -> None:
        super().__init__(message)
        self.state, self.remedy = state, remedy


@frozen
class FreshRun:
    texts: RunTexts
    retrieval: Retrieval
    """The first run's, with the files that any of them read."""
    other_inputs: tuple[str, ...] = ()
    """The inputs that gave it another run than their recorded one."""

    @property
    def text(self) -> RunText:
        return self.texts[0]


@frozen
class ChosenRun:
    """The run of an experiment's record: the stored one, or the first of a new experiment."""

    identity: Identity
    texts: RunTexts
    record: Record | None = None
    """The latest record of the stored run."""
    fresh: FreshRun | None = None
    causes: tuple[str, ...] = ()
    """The edits, known only on this machine, that made it a new experiment."""
    unchecked_because: str = ""
    """Why the stored run could not be held to a fresh one, when it should have been."""

    @property
    def text(self) -> RunText:
        return self.texts[0]

    @cached_property
    def described(self) -> RunTexts:
        """The run that figures and gates describe: a fresh one, unless only noise sets it apart."""
        if self.fresh is None or closeness(self.texts, self.fresh.texts) != "different":
            return self.texts
        return self.fresh.texts

    @cached_property
    def files_read(self) -> dict[str, str]:
        """The undeclared files that the system read and a record may name, with their digests."""
        workspace = self.identity.experiment.config.workspace
        read = self.fresh.retrieval.files if self.fresh else {}
        declared = self.identity.source_files
        return recordable({f: seen for f, seen in read.items() if f not in declared}, workspace)

    @property
    def remarks(self) -> tuple[Remark, ...]:
        if self.fresh:
            return *self.fresh.retrieval.remarks, *self._key_read(self.fresh)
        return self.record.remarks if self.record else ()

    def _key_read(self, fresh: FreshRun) -> Iterator[Remark]:
        """The key's file, or a copy of it, among those that the system read or was given."""
        key = self.identity.experiment.key_file or self.identity.dataset.key_file
        if known := key and fingerprint(key):
            given = {path: fingerprint(path) for path in self.identity.source_files}
            if read := [
                f for f, seen in {**given, **fresh.retrieval.files}.items() if seen == known
            ]:
                name = self.identity.experiment.config.workspace.portable(read[0])
                message = f"the system reads {name}, which holds the key, so it has the answers."
                yield Remark(message, key_leak.CODE, key_leak.REMEDY)

    def remember(self, agreed: bool) -> None:
        """Note on this machine what the fresh run was made with."""
        assert self.fresh
        files = {str(path): seen for path, seen in self.fresh.retrieval.files.items()}
        fixes = tuple(fix.code for fix in self.identity.fixes)
        note = LastRun(files=files, fixes=fixes, models=_models(self.identity))
        note.keep(*_run_name(self.identity, self.text.sha256 if agreed else None))


def standing_disagreement(identity: Identity) -> Disagreement | None:
    """The stored disagreement between runs, unless a file that the system read was edited since."""
    root = identity.experiment.config.workspace.root
    found = identity.store.disagreement(identity.retrieval_id)
    if found is None:
        return None
    seen_here = LastRun.of(*_run_name(identity, None)).files if found.first_runs else None
    return None if edited_files(root, found.files_read | (seen_here or {})) else found


def fixes_to_run(identity: Identity, record: Record) -> list[str]:
    """What harness has changed in the system since its stored run was last confirmed."""
    confirmed = LastRun.of(*_run_name(identity, record.run_sha256)).fixes
    fixes = identity.fixed_since(record)
    return [c.what for c in fixes if c.changes_run and c.code not in confirmed]


def has_another_model(identity: Identity, record: Record) -> bool:
    """Whether the model or index was replaced since the stored run was last confirmed."""
    then = record.made_from.environment | LastRun.of(*_run_name(identity, record.run_sha256)).models
    return any(then.get(name, now) != now for name, now in _models(identity).items())


def local_edits(identity: Identity, record: Record, fresh: FreshRun | None = None) -> list[str]:
    """Changes to files that the record does not, or cannot, hold the system to."""
    workspace = identity.experiment.config.workspace
    last = LastRun.of(*_run_name(identity, record.run_sha256)).files
    before = {Path(name): seen for name, seen in (last or {}).items()}
    recorded = record.made_from.files_read
    before |= {_place(workspace, name): seen for name, seen in (recorded or {}).items()}
    edits = {path: "edited" for path, seen in before.items() if digest_like(seen, path) != seen}
    files = fresh.retrieval.files if fresh else {}
    read = [*files]
    if last is None:  # On another machine, only the files that a record would hold can be new.
        held = recordable(files, workspace) if recorded is not None else {}
        read = [_place(workspace, name) for name in held]
    known = before.keys() | identity.source_files.keys()
    edits |= {path: "added" for path in read if path not in known}
    return [f"source {display_path(path)}: {edit}" for path, edit in sorted(edits.items())]


def closeness(stored: RunTexts, fresh: RunTexts) -> Literal["identical", "noise", "different"]:
    pairs = [(old, new) for old, new in zip(stored, fresh, strict=True) if old.sha256 != new.sha256]
    if not pairs:
        return "identical"
    return "noise" if all(within_noise(old.run, new.run) for old, new in pairs) else "different"


def agreement(
    chosen: ChosenRun, fresh: RunTexts, moves: Moves | None, strict: bool
) -> SecondRun | None:
    """How closely a fresh run matches the chosen one, if at all. Without a key, `moves` is None."""
    experiment, close = chosen.identity.experiment, closeness(chosen.texts, fresh)
    if experiment.volatile:
        return "volatile"
    if experiment.repeats > 1 and (close == "different" or not chosen.record):
        return "repeats" if moves is None or moves.within_spread else None
    if close == "identical" or strict:
        return "identical" if close == "identical" else None
    if close == "noise":
        return "within-noise"
    if moves is None:
        varies = chosen.record and chosen.record.second_run == "same-figures"
        return "within-tolerance" if varies or experiment.tolerance is not None else None
    if moves.none:
        return "same-figures"
    tolerance = experiment.tolerance
    return "within-tolerance" if tolerance is not None and moves.largest <= tolerance else None


def disagreement(chosen: ChosenRun, fresh: FreshRun, moves: Moves | None) -> Disagreement:
    """Keep the differing run where the user can look at it, and name the cause."""
    store, record = chosen.identity.store, chosen.record
    runs = [fresh.text] if record else [chosen.text, fresh.text]
    kept = " and ".join(display_path(store.keep_differing(run)) for run in runs)
    change = run_change(chosen.text.run, fresh.text.run)
    change += f"; {moves}" if moves and not moves.none else ""
    if len(fresh.texts) > 1 and moves:
        change = f"{moves}, which is more than the spread of its runs explains"
    message = f"its first two runs disagreed, so {UNDECLARED}: {change}"
    if record:
        causes = changes(record.made_from, chosen.identity.facts(None), store)
        causes += local_edits(chosen.identity, record, fresh)
        causes += [f"its input {name} gave another run" for name in fresh.other_inputs]
        why = f"changed: {'; '.join(causes)}" if causes else ""
        message = f"a fresh run is not the recorded one: {change}; "
        unknown = "it depends on something undeclared" if len(fresh.texts) > 1 else UNDECLARED
        message += why or f"nothing recorded changed, so {unknown}"
    if not chosen.identity.experiment.config.workspace.scratch:
        message += f" (see {kept})"
    return Disagreement(message=message, first_runs=not record, files_read=chosen.files_read)


def _models(identity: Identity) -> dict[str, str]:
    with suppress(HarnessError, ImportError):
        found = identity.experiment.config.system.environment()
        return {name: found[name] for name in ("model", "index") if name in found}
    return {}


def _place(workspace: Workspace, name: str) -> Path:
    return Path(normpath(workspace.root / name))


def _run_name(identity: Identity, run_sha256: str | None) -> tuple[object, ...]:
    return identity.store.folder, identity.retrieval_id, run_sha256
