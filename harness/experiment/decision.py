"""When a system runs. docs/reproduction.md has the outcomes that follow."""

from collections.abc import Sequence
from typing import Literal

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.experiment.plan import Experiment
from harness.experiment.records.record import Disagreement, Record
from harness.experiment.records.run_text import BrokenRun, RunTexts

Action = Literal["record", "check", "reuse", "withhold", "fail"]
"""To `record` takes two runs that agree, unless the system is random or volatile.

To `check` takes one, which is held to the stored run.
"""

FreshState = Literal["unavailable", "identical", "noise", "different"]
"""How the run that a `check` made compares with the stored one."""


@frozen
class Mode:
    """What a command may do."""

    accept: bool = False
    """Record a result that differs, beside the old record."""
    strict: bool = False
    """Only existing records count, and only by their bytes."""
    rescore: bool = False
    """Run no system."""
    rerun: bool = False
    """Run the built-in systems whose stored run would do, too."""
    timed: bool = False
    """A gate reads the systems' latency."""
    read_only: bool = False
    download: bool = True
    jobs: int | None = None
    """Systems at a time. By default one a core, but a user's runs alone, since it is timed."""
    scheduler: str | None = None
    message: str | None = None
    """For the records to carry."""

    def __post_init__(self) -> None:
        if self.accept and (self.strict or self.rescore):
            other = "--strict" if self.strict else "--rescore"
            raise HarnessError(f"--accept runs and records anew, which {other} rules out")

    @property
    def writes(self) -> bool:
        return not (self.read_only or self.strict)


@frozen
class Stored:
    """What `runs/` holds of the system as it is declared today, with today's source files."""

    record: Record | None
    runs: RunTexts | BrokenRun | None
    disagreement: Disagreement | None


@frozen
class Changes:
    """What is known to have changed since the stored run's record."""

    fixes: Sequence[str] = ()
    """Fixes to harness that can change the run."""
    files: Sequence[str] = ()
    """Edits to files that the system read, and that the record does not hold it to."""
    scoring: bool = False
    """The key, the scope or the measures."""
    parts: bool = False
    """Its model, its index or the run of an input is not the one that the run was made with."""


def decide(
    mode: Mode, experiment: Experiment, stored: Stored, changes: Changes, fresh: FreshState | None
) -> Action:
    """The first line that applies wins. After a `check` it is asked again, with `fresh`."""
    system, disagreement = experiment.config.system, stored.disagreement
    explained = changes.fixes or changes.files
    if experiment.volatile and mode.writes and not mode.rescore:
        return "record"
    if disagreement and (disagreement.first_runs or mode.rescore) and not mode.accept:
        return "withhold"
    if stored.record is None:
        return "record" if mode.writes and not mode.rescore else "withhold"
    if isinstance(stored.runs, BrokenRun) and mode.writes:
        return "record" if mode.accept else "withhold"
    if isinstance(stored.runs, BrokenRun):  # A run can only show how the file was changed.
        return "check" if mode.rerun and not fresh else "withhold"
    if mode.rescore or (experiment.volatile and mode.read_only):
        return "reuse"
    if fresh == "unavailable":
        return "withhold" if disagreement else "fail" if system.is_users else "reuse"
    if fresh in ("noise", "different") and not mode.writes:
        return "reuse" if changes.fixes else "check"
    if fresh in ("noise", "different") and (mode.accept or system.is_verbatim):
        return "record"
    if fresh:
        return "record" if fresh == "different" and explained else "check"
    # Whoever waives the second run has asked for the stored one to stand in.
    may_change_unseen = system.is_users and system.second_run
    if mode.accept or mode.rerun or disagreement or explained:
        return "check"
    if may_change_unseen or changes.parts or experiment.volatile:
        return "check"
    return "reuse" if changes.scoring or (experiment.in_suite and not mode.strict) else "check"
