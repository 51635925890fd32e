"""A user's function as the judge: `grade(query, document) -> int | bool | None`."""

from collections.abc import Iterator, Sequence
from numbers import Real
from pathlib import Path

import numpy as np

from harness.core.digests import digest_of
from harness.core.errors import HarnessError
from harness.core.key import Assessor
from harness.judging.judges.base import Judge, Pair
from harness.keys.judgment_log import is_grade
from harness.systems.external.printing import prints_to_stderr
from harness.usercode.reference import Function


class FunctionJudge(Judge):
    function: Function

    @property
    def assessor(self) -> Assessor:
        return Assessor("function", self.function.reference)

    def sources(self) -> dict[Path, str]:
        return self.function.sources()

    def edition(self) -> str:
        return digest_of([self.function.reference, *self.sources().values()])

    def grade(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, int]]:
        with prints_to_stderr():
            function = self.function.load()
        for pair in pairs:
            try:
                with prints_to_stderr():
                    answer = function(pair.query, pair.document)
            except (Exception, SystemExit) as error:
                raise self._failure(pair, f"failed: {self.function.explain(error)}") from error
            if answer is None:
                continue
            if not (isinstance(answer, Real | np.bool_) and is_grade(float(answer))):
                cause = f"returned {answer!r:.60}, not a whole number, True, False or None"
                raise self._failure(pair, cause)
            yield pair, int(float(answer))

    def _failure(self, pair: Pair, cause: str) -> HarnessError:
        place = f"On query '{pair.query_id}' and document '{pair.document.id}'"
        return HarnessError(f"{place}, the judge {self.function.reference} {cause}")
