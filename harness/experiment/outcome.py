"""Whether an experiment reproduces, and the sentence that says why not."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from harness.core.errors import HarnessError, display_path
from harness.core.key import Key
from harness.experiment.identity import Identity
from harness.experiment.plan import Experiment
from harness.records.changes import changes
from harness.records.difference import run_change
from harness.records.record import Record
from harness.records.store import BrokenRun, RunText
from harness.results.result import Latency, Reproduction
from harness.scoring.scored_run import ScoredRun


class NotEvidence(HarnessError):
    """The run or its figures did not reproduce, so no figure may be shown."""

    def __init__(self, state: Literal["missing", "differs"], message: str, remedy: str) -> None:
        super().__init__(message)
        self.state, self.remedy = state, remedy

    def through(self, role: str, needed: Experiment) -> "NotEvidence":
        """The same fault, as it touches an experiment that rests on `needed`."""
        return NotEvidence("differs", f"{role} {needed.label} does not reproduce", self.remedy)


@dataclass(frozen=True)
class Reference:
    """The run that gets scored: the stored one, or the first of a new experiment."""

    identity: Identity
    text: RunText
    record: Record | None = None
    """The latest record of the stored run."""


@dataclass(frozen=True)
class Outcome:
    """An experiment whose run and figures stand."""

    state: Reproduction
    record: Record
    identity: Identity = field(repr=False)
    scored: ScoredRun = field(repr=False)
    notes: tuple[str, ...] = ()
    latency: Latency | None = None
    not_run_because: str | None = None
    """Why the system could not be run again, when it should have been."""


def accept_remedy(experiment: Experiment) -> str:
    return f"To record today's result beside the old one: {experiment.command('--accept')}"


def broken(experiment: Experiment, fault: BrokenRun, recorded: RunText | None) -> NotEvidence:
    """`recorded` is the run as it should be, if running the system has given it again."""
    folder, accept = display_path(experiment.store.folder), experiment.command("--accept")
    remedy = f"Restore {folder} from git or a backup, or record it anew: {accept}"
    message = str(fault)
    if fault.found and recorded:
        with suppress(HarnessError):
            message += f": {run_change(recorded.run, fault.found.run)}"
    elif fault.found:
        remedy += "\nTo see which queries were changed: harness verify --rerun"
    return NotEvidence(fault.state, message, remedy)


def unrecorded(identity: Identity, key: Key | None) -> NotEvidence:
    """An experiment with no record, where none may be made."""
    experiment, store = identity.experiment, identity.experiment.store
    remedy = f"To record it: {experiment.command()}"
    if (last := store.current()) is None:
        return NotEvidence("missing", "this experiment has no record", remedy)
    edits = changes(last.made_from, identity.facts(key, collection=False), store, key)
    message = f"its figures are those of an earlier experiment; changed since record {last.number}"
    return NotEvidence("differs", f"{message}: {'; '.join(edits) or 'one of its inputs'}", remedy)
