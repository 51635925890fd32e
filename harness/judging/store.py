"""A key that is being judged. Its log is the truth, and the key file is written from it."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from harness.core.errors import HarnessError, display_path, file_error, nearest
from harness.core.key import EXCLUDED, Assessor, Key
from harness.core.progress import say
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.data.datasets.base import Dataset
from harness.data.datasets.spec import DatasetSpec
from harness.data.keys.candidates import EARLIER, LEFT_OUT, PAIR, candidates_bytes
from harness.data.keys.conflicts import keep_both_in_merges, merge_remedy, require_no_markers
from harness.data.keys.draws import Draw, read_draws, with_draws, write_draws
from harness.data.keys.final_grades import PairId, settle
from harness.data.keys.judgment_log import Entry, appending, read_log
from harness.data.keys.key_files import KeyFiles
from harness.data.keys.lineage_file import LineageFile, lineage_bytes, read_lineage_file
from harness.data.keys.overwriting import refuse_to_overwrite
from harness.data.keys.state import KeyState, sole_assessor
from harness.data.keys.stored_key import read_candidates_of
from harness.data.keys.written import read_written, subtopics_of, written_bytes
from harness.formats.keys import read_judgments
from harness.formats.reading import USUAL, Reading
from harness.judging.selection import Selection


@dataclass
class JudgmentStore:
    files: KeyFiles
    about: LineageFile = field(default_factory=LineageFile)
    selection: Selection = field(default_factory=Selection)
    log: list[Entry] = field(default_factory=list)
    pending: list[Entry] = field(default_factory=list)
    """Entries to log when the block ends well, so that a refused command changes nothing."""
    draws: list[Draw] = field(default_factory=list)
    on_disk: str | None = None
    """The digest of the key file as it was found."""
    subtopics: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The key file's lines by subtopic or round, if it has any."""
    of_passages: bool = False

    @classmethod
    def of(cls, files: KeyFiles, state: KeyState) -> "JudgmentStore":
        selection = Selection(state.candidates, state.about.lineage, state.about.sample)
        return cls(files, state.about, selection, state.log, state.edits, read_draws(files.draws))

    def verdicts(self) -> dict[PairId, Entry]:
        return settle([*self.log, *self.pending], self.about.retired_editions)

    def key(self) -> Key:
        verdicts = self.verdicts()
        key = self.selection.key(verdicts, self.about.drop_empty)
        return with_draws(key, self.draws, self.selection.candidates, verdicts)

    def open_pairs(self) -> list[PairId]:
        verdicts = self.verdicts()
        return [pair for pair in self.selection.pairs.iter_rows() if pair not in verdicts]

    def gradable_pairs(self) -> list[PairId]:
        """The candidates, judged or not, less those that are excluded from their rankings."""
        excluded = {pair for pair, entry in self.verdicts().items() if entry.grade == EXCLUDED}
        return [pair for pair in self.selection.pairs.iter_rows() if pair not in excluded]

    def dataset_spec(self) -> DatasetSpec | None:
        """The dataset that the lineage names, if it can be found from here."""
        try:
            return DatasetSpec.model_validate(self.about.dataset) if self.about.dataset else None
        except ValidationError:
            return None

    def dataset(self) -> Dataset | None:
        return spec.open() if (spec := self.dataset_spec()) else None

    def relevance_level(self) -> int:
        return dataset.conventions.relevance_level if (dataset := self.dataset()) else 1

    def name_dataset(self, spec: DatasetSpec | None, workspace: Workspace) -> None:
        """Note the key's dataset, in the fewest words that a config would need."""
        if spec and (data := spec.recorded(workspace, declared=True)):
            self.about = replace(self.about, dataset=spec.id if data.keys() == {"id"} else data)

    def exclude(self, pairs: pl.DataFrame, dataset: str) -> None:
        """Have the key say that its dataset takes these pairs, if ungraded, out of any ranking."""
        graded = self.verdicts() if pairs.height else {}
        new = (pair for pair in pairs.select(PAIR).iter_rows() if pair not in graded)
        self.pending += [Entry(q, d, EXCLUDED, Assessor("key", dataset)) for q, d in new]
        self.selection = self.selection.keeping(pairs, LEFT_OUT)

    def adopt(self, key: Key, name: str, file: Path, reading: Reading = USUAL) -> None:
        """Take over judgments that were made elsewhere, perhaps read from that file."""
        self.subtopics = subtopics_of(key, file, reading)
        assessor = sole_assessor(key.lineage, name)
        self.pending += [Entry(q, d, grade, assessor) for q, d, grade in key.table.iter_rows()]
        self.selection = replace(self.selection, lineage=key.lineage).keeping(key.table, EARLIER)


@contextmanager
def editing(path: Path) -> Iterator[JudgmentStore]:
    """The key's state, locked against other processes, and written back when the block ends."""
    require_qrels(path)
    refuse_to_overwrite(path, "key")
    files = KeyFiles(path)
    with files.locked():
        files.recover()
        store = load(files)
        if store.of_passages:
            raise _not_to_judge(path, "harness judges documents, and would drop its passages")
        yield store
        save(store)


def require_qrels(path: Path) -> None:
    if not KeyFiles(path).can_be_judged:
        raise _not_to_judge(path, "a key to judge is a file of TREC qrels")


def require_usual_reading(path: Path, reading: Reading) -> None:
    """Rewritten in place, a key that needs flags to be read would lose what they leave out."""
    is_foreign = path.is_file() and path.stat().st_size and not KeyFiles(path).lineage.exists()
    if is_foreign and reading != USUAL:
        try:
            read_judgments(path)
        except HarnessError:
            read_judgments(path, reading)
            raise _not_to_judge(
                path, "a key that needs flags to be read is not rewritten"
            ) from None


def _not_to_judge(path: Path, cause: str) -> HarnessError:
    extend = shlex.join(["--extend", display_path(path), "-o", "NEW.qrels"])
    return file_error(path, None, f"{cause}. To build on this one: harness pool … {extend}")


def stored(path: Path) -> JudgmentStore:
    """The state of a key that must exist, to look at."""
    files = KeyFiles(path)
    if path.is_dir() or not (path.exists() or files.current(files.lineage).exists()):
        hint = nearest(path.name, (file.name for file in path.parent.glob("*.qrels")))
        hint = hint if hint.endswith("?") else "`harness pool` or `harness sample` makes one"
        raise file_error(path, None, f"no such key; {hint}")
    with files.locked():
        return load(files)


def refresh(path: Path) -> Key:
    """Bring the key file up to date with its log."""
    files = KeyFiles(path)
    with files.locked():
        files.recover()
        return save(load(files))


def record(path: Path, entries: Iterable[Entry]) -> list[Entry]:
    """Log entries as they come, and give them back with their times. Appending needs no lock."""
    with appending(KeyFiles(path).log) as append:
        return [append(entry) for entry in entries]


def load(files: KeyFiles, reading: Reading = USUAL) -> JudgmentStore:
    """Read what is stored, and write nothing. The caller holds the lock."""
    require_no_markers(files)
    lineage_path, key_path = files.current(files.lineage), files.current(files.key)
    about = read_lineage_file(lineage_path) if lineage_path.exists() else LineageFile()
    state = KeyState(about, read_candidates_of(files, about), read_log(files.log))
    _require_companions(files, state)
    if not key_path.exists():
        return JudgmentStore.of(files, state)
    empty_allowed = about.key_digest or not key_path.stat().st_size
    found = read_written(files) if empty_allowed else read_judgments(files.key, reading)
    if about.log_entries is None:
        store = JudgmentStore.of(files, state)
        store.adopt(replace(found, lineage=about.lineage), files.key.name, files.key, reading)
    else:
        store = JudgmentStore.of(files, state.reconciled(found))
        store.subtopics = subtopics_of(found)
    store.on_disk, store.of_passages = Key(found.table).digest, bool(found.passages)
    return store


def _require_companions(files: KeyFiles, state: KeyState) -> None:
    if state.about.log_entries is None:
        return
    remedy = f"restore it, or delete {files.lineage.name} to go on from the key as it stands"
    if not files.current(files.candidates).exists():
        raise file_error(files.candidates, None, f"missing; {remedy}")
    if len(state.log) < state.about.log_entries:
        raise file_error(files.log, None, f"has lost judgments; {remedy}. {merge_remedy(files)}")


def save(store: JudgmentStore) -> Key:
    """Log what is pending, and write the key and its companions. The caller holds the lock."""
    files, key = store.files, store.key()
    if deleted := sum(entry.grade is None and not entry.at for entry in store.pending):
        were = "its grade is" if deleted == 1 else "their grades are"
        say(f"{display_path(files.key)} lacks {count(deleted, 'line')}, so {were} taken back.")
    if store.pending:
        store.log, store.pending = [*store.log, *record(files.key, store.pending)], []
    write_draws(files.draws, store.draws)
    contents = {files.candidates: candidates_bytes(store.selection.candidates)}
    if key.digest != store.on_disk:
        contents[files.key] = written_bytes(key, store.subtopics, files.key)
    about = replace(
        store.about,
        # The key names only the contributors that are judged, and the rest may be later.
        lineage=replace(key.lineage, contributors=store.selection.lineage.contributors),
        sample=store.selection.sample,
        key_digest=key.digest,
        log_entries=len(store.log),
    )
    if files.commit(contents, lineage_bytes(about)):
        keep_both_in_merges(files)
    return key
