"""Why an experiment has no figure to show, and the command that leads to one."""

from contextlib import suppress

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.experiment.decision import Stored
from harness.experiment.identity import Identity
from harness.experiment.plan import Experiment
from harness.experiment.records.changes import changes
from harness.experiment.records.difference import run_change
from harness.experiment.records.files_read import edited_files
from harness.experiment.records.run_text import FETCH_LFS, BrokenRun
from harness.experiment.reproduction import UNDECLARED, FreshRun, NotEvidence

REPEATABLE = (
    "Fix its seeds, and give ties a fixed order. If it is random by nature, give it `repeats: 5`; "
    "if its data changes, `volatile: true`."
)


def differs(experiment: Experiment, message: str, first_runs: bool = False) -> NotEvidence:
    if experiment.config.workspace.scratch:
        return NotEvidence("differs", message, REPEATABLE)
    accept = experiment.command("--accept") if experiment.config.path else "pass accept=True"
    remedy = f"To record today's result beside the old one: {accept}"
    if first_runs:
        remedy = f"{REPEATABLE}\nTo try it again as it is: {accept}"
    elif UNDECLARED in message:
        remedy += "\nIf it is random, give it `repeats: 5`; if its data changes, `volatile: true`."
    return NotEvidence("differs", message, remedy)


def refusal(identity: Identity, stored: Stored, fresh: FreshRun | None = None) -> NotEvidence:
    """Why nothing stored can be scored. A `fresh` run can show how a broken one was changed."""
    experiment, fault = identity.experiment, stored.runs
    if not (stored.record and isinstance(fault, BrokenRun)):
        found = stored.disagreement
        return (
            differs(experiment, found.message, found.first_runs)
            if found
            else unrecorded(identity, None)
        )
    message, remedy = str(fault), fault.remedy
    if remedy != FETCH_LFS:  # Nothing is lost then, and a new record would only hide that.
        remedy += f", or record it anew: {experiment.command('--accept')}"
    if fault.found and fresh and fresh.text.sha256 == stored.record.run_sha256:
        with suppress(HarnessError):
            message += f": {run_change(fresh.text.run, fault.found.run)}"
    elif fault.found:
        remedy += "\nTo see which queries were changed: harness verify --rerun"
    return NotEvidence(fault.state, message, remedy)


def unrecorded(identity: Identity, key: Key | None) -> NotEvidence:
    """An experiment with no record, where none may be made."""
    experiment, store = identity.experiment, identity.store
    remedy = f"To record it: {experiment.command()}"
    if (last := store.current()) is None:
        return NotEvidence("missing", "this experiment has no record", remedy)
    today = identity.facts(key, collection=False).model_copy(update={"fixes": {}})
    files = edited_files(experiment.config.workspace.root, last.made_from.files_read)
    edits = changes(last.made_from, today, store, key) + [f"source {f}: edited" for f in files]
    message = f"its figures are those of an earlier experiment; changed since record {last.number}"
    return NotEvidence("differs", f"{message}: {'; '.join(edits) or 'one of its inputs'}", remedy)
