"""A user's function as the judge: `grade(query, document) -> int | bool | None`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self

from harness.core.digests import digest_of
from harness.core.errors import HarnessError
from harness.core.files import cache_folder
from harness.core.key import Assessor
from harness.core.query import Query
from harness.core.workspace import Workspace
from harness.data.keys.judgment_log import is_grade
from harness.data.keys.key_files import KeyFiles
from harness.judging.judges.base import Judge, Pair
from harness.systems.remote.calls import CallFailed
from harness.systems.remote.checkpoint import Checkpoint
from harness.systems.usercode.calling import call_each, number_in
from harness.systems.usercode.files import fingerprint, shareable
from harness.systems.usercode.imports import own_modules
from harness.systems.usercode.process import in_child
from harness.systems.usercode.reference import Function


class Edition:
    """The edition of a function judge that today's files make.

    A note beside the key lists each edition's files. The first is named by the function's own.
    Files that no clone may have are noted on this machine, where an edit to one starts another.
    """

    def __init__(
        self, notes: Path, code: str, modules: Iterable[Path], workspace: Workspace
    ) -> None:
        self._notes, self._code, self._workspace = Checkpoint(notes), code, workspace
        noted = {name: n["files"] for name, n in self._notes.read().items() if n["code"] == code}
        today = {file: fingerprint(workspace.root / file) for f in noted.values() for file in f}
        unedited = [name for name, files in noted.items() if files.items() <= today.items()]
        if unedited:
            self.name, self._files = unedited[-1], noted[unedited[-1]]
        else:
            self.name, self._files = digest_of([code, today]) if noted else code, {}
            edits = {f: today[f] for files in noted.values() for f in files if files[f] != today[f]}
            self._note(self._shared({m: fingerprint(m) or "" for m in modules}) | edits)
        self._unshared = Checkpoint(cache_folder("judges") / f"{digest_of(notes)[:32]}.jsonl")
        seen_here = self._unshared.read().get(self.name, {})
        if any(fingerprint(Path(file)) not in (None, seen) for file, seen in seen_here.items()):
            self.name = digest_of([self.name, len(noted)])
            self._notes.add(self.name, {"code": code, "files": self._files})

    def add(self, files: Mapping[Path, str]) -> None:
        shared = self._shared(files)
        self._note(shared | self._files)
        # A hidden file, such as `.env`, says how to connect: a new token should cost no regrading.
        others = (f for f in files if self._workspace.portable(f) not in shared)
        if unshared := {str(f): files[f] for f in others if not f.name.startswith(".")}:
            self._unshared.add(self.name, unshared)

    def _shared(self, files: Mapping[Path, str]) -> dict[str, str | None]:
        shared = shareable(files, self._workspace)
        return {self._workspace.portable(path): known for path, known in shared.items()}

    def _note(self, files: dict[str, str | None]) -> None:
        if files != self._files:
            self._files = files
            self._notes.add(self.name, {"code": self._code, "files": files})


class FunctionJudge(Judge):
    function: Function

    _edition: Edition | None = None

    @property
    def assessor(self) -> Assessor:
        return Assessor("function", self.function.reference)

    def sources(self) -> dict[Path, str]:
        return self.function.sources()

    def for_key(self, path: Path) -> Self:
        code, judge = self.function, self.model_copy()
        modules = own_modules(code).keys() - {code.source}
        judge._edition = Edition(KeyFiles(path).judge_files, self._code, modules, code.workspace)
        return judge

    def edition(self) -> str:
        return self._edition.name if self._edition else self._code

    @property
    def _code(self) -> str:
        return digest_of([self.function.reference, *self.sources().values()])

    def grade(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, int]]:
        files: dict[Path, str] = {}
        try:
            yield from self._graded(pairs, files)
        finally:
            files.pop(self.function.source, None)
            if self._edition:
                self._edition.add(files)

    def _graded(self, pairs: Sequence[Pair], files: dict[Path, str]) -> Iterator[tuple[Pair, int]]:
        calls = [(Query(p.query_id, p.query, p.query_fields), p.document) for p in pairs]
        with closing(in_child(self.function, call_each, calls, number_in, files=files)) as answers:
            for pair in pairs:
                try:
                    answer = next(answers)
                except CallFailed as failure:
                    raise self._failure(pair, f"failed: {failure}") from None
                if isinstance(answer, float) and is_grade(answer):
                    yield pair, int(answer)
                elif answer is not None:
                    cause = f"returned {answer}, not a whole number, True, False or None"
                    raise self._failure(pair, cause)

    def _failure(self, pair: Pair, cause: str) -> HarnessError:
        place = f"On query '{pair.query_id}' and document '{pair.document.id}'"
        return HarnessError(f"{place}, the judge {self.function.reference} {cause}")
