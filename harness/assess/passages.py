"""What a report says of a run of passages: how much text it returns, and which parts it found."""

from collections.abc import Collection, Mapping, Sequence

from harness.assess.result import Result
from harness.core.frozen import frozen
from harness.core.spans import Span
from harness.scoring.coverage import coverages, hits_read, mean_length
from harness.scoring.measures import parse_measure
from harness.scoring.measures.spans import SpanMeasure

USUAL_CUTOFF = 5


@frozen
class Marked:
    """A relevant passage, with the parts of it that a measure found."""

    span: Span
    found: Sequence[Span]


def characters(result: Result) -> dict[int, float]:
    """The mean length of a query's top k, for each k that its measures of passages have."""
    if not (result.scored and result.scored.key.passages):
        return {}
    measures = filter(None, (_of_passages(name) for name in result.figures))
    cutoffs = sorted({measure.cutoff for measure in measures if measure.cutoff}) or [USUAL_CUTOFF]
    lengths = {k: mean_length(result.scored.run, k) for k in cutoffs}
    return {k: length for k, length in lengths.items() if length is not None}


def marked(result: Result, name: str, queries: Collection[str]) -> Mapping[str, list[Marked]]:
    """Each query's relevant passages, if the measure counts characters and may be shown."""
    scored, figure, measure = result.scored, result.figures.get(name), _of_passages(name)
    if not (scored and measure and figure and figure.per_query):
        return {}
    assert scored.run.passages is not None and scored.key.passages
    read = hits_read(scored.run.passages, measure.cutoff, measure.chars, scored.scope)
    level = measure.lowest_grade(scored.relevance_level)
    return {
        query: [
            Marked(span, [f for f in each.found if span[:2] <= f[:2] < (span.doc, span.end)])
            for span in each.relevant
        ]
        for query, each in coverages(read, scored.key.passages.on_queries(queries), level).items()
    }


def _of_passages(name: str) -> SpanMeasure | None:
    measure = parse_measure(name)
    return measure if isinstance(measure, SpanMeasure) else None
