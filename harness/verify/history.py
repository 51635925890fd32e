"""A config's records, oldest first, and what changed from each to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import HarnessError, display_path, nearest
from harness.experiment.plan import folder_name
from harness.records.changes import changes
from harness.records.store import BrokenRun, RecordStore


@dataclass(frozen=True)
class Entry:
    record: str
    number: int
    recorded_at: str
    system: str
    dataset: str
    current: bool
    figures: dict[str, float | None]
    changes: list[str]
    problem: str | None
    """Why its figures are withheld."""


def stores_of(config: str, dataset_slug: str | None) -> list[RecordStore]:
    """Found by name, so that a config that is broken or gone still has its history."""
    name = Path(config).name.removesuffix(".yaml").removesuffix(".yml")
    folders = sorted((Path.cwd() / "runs").glob(f"{dataset_slug or '*'}/*/"))
    stores = [s for f in folders if f.name == folder_name(name) for s in RecordStore.all_under(f)]
    if not stores:
        hint = (
            nearest(name, {f.name for f in folders}) if folders else f"run: harness eval {config}"
        )
        raise HarnessError(f"'{name}' has no records; {hint}")
    return stores


def history(store: RecordStore) -> Iterator[Entry]:
    records, current = store.records(), store.current()
    for before, record in zip([None, *records], records, strict=False):
        problem = None
        try:
            store.read_run(record)
        except BrokenRun as fault:
            problem = str(fault)
        if record == current and store.disagreement(record.retrieval_id):
            problem = "a later run differs"
        edits = changes(before.made_from, record.made_from, store) if before else []
        yield Entry(
            record=display_path(store.record_path(record)),
            number=record.number,
            recorded_at=record.recorded_at,
            system=record.system,
            dataset=record.dataset,
            current=record == current,
            figures={name: None if problem else f.value for name, f in record.figures.items()},
            changes=edits or (["a new result was accepted"] if before else []),
            problem=problem,
        )
