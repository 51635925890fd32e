"""Why one system falls short, as blocks and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from harness.assess import texts
from harness.assess.checks.remedies import top_up_command
from harness.assess.diagnosis import Diagnosis, Shortfall, earlier_stages
from harness.assess.listings import DEPTH, which_run
from harness.assess.misses import Miss
from harness.core.words import count, listed
from harness.report.blocks import QUALIFIED, Block, Column, Table, Text
from harness.report.tables import figure_cell

_CAUSES = {
    "not-in-corpus": "not in the corpus",
    "not-retrieved": "not retrieved",
    "below-cutoff": "below the cutoff",
    "demoted": "demoted by ",
}


def layout(found: Diagnosis, limit: int, digits: int, width: int = 36) -> Iterator[Block]:
    """The `limit` costliest queries, cut to `width`, the causes of all misses, and the headroom."""
    row, name = found.result, found.measure.name
    failed = [each for each in found.shortfalls if not each.unjudged]
    figure = figure_cell(row.figures[name], digits=digits)
    shown = f"; the worst {limit:,}:" if limit < len(failed) else ":" if failed else "."
    yield Text(
        [
            f"{row.system} scores {figure.text}{figure.marks} on {name}, and falls short on "
            f"{len(failed):,} of {count(row.queries.scored, 'query')}{shown}"
        ]
    )
    if failed:
        yield _worst(found, failed[:limit], digits, width)
    if causes := _causes(found):
        yield causes
    lines = [*_remarks(found, failed), *_stages(found, digits), *_headroom(found, digits)]
    if lines := [*lines, *_unjudged(found)]:
        yield Text(lines)


def as_data(found: Diagnosis) -> dict[str, Any]:
    """The fields that the system's row gains."""

    def entry(each: Shortfall) -> dict[str, Any]:
        missed = None if found.why_not else [m._asdict() for m in found.misses.get(each.query, ())]
        return asdict(each) | {
            "missed": missed,
            "rewrites": texts.rewrites(found.result, each.query),
        }

    return {
        "misses": None if found.why_not else found.causes,
        "diagnosis": {
            "measure": found.measure.name,
            "corpus_at_hand": found.corpus_at_hand,
            "headroom": found.headroom and asdict(found.headroom),
            "queries": list(map(entry, found.shortfalls)),
        },
    }


def cause_of(miss: Miss, ranks: bool = True) -> str:
    """A miss's cause in words, with where an earlier stage had it if `ranks` are wanted."""
    words = _CAUSES[miss.cause] + (miss.demoted_by or "") + ", no shared word" * miss.shares_no_word
    if ranks and miss.stage:
        return f"{words}; {miss.stage} had it at {miss.stage_rank:,}"
    return words


def _worst(found: Diagnosis, shown: Sequence[Shortfall], digits: int, width: int) -> Table:
    name, queries = found.measure.name, [each.query for each in shown]
    asked = texts.query_texts([found.result])
    labels = (q if asked.get(q, q) == q else f"{q}: {asked[q]}" for q in queries)
    columns = [
        Column.of("query", [texts.shortened(label, width) for label in labels], False),
        Column(name, [figure_cell(found.result.figures[name], q, digits) for q in queries]),
        Column.of("cost", [f"{each.cost:.{digits}f}" for each in shown]),
    ]
    why = Column.of("why", [_why(found, query) for query in queries], numeric=False)
    columns += [] if found.why_not else [why]
    searched = [
        " | ".join(
            "itself" if new == asked.get(q) else new for new in texts.rewrites(found.result, q)
        )
        for q in queries
    ]
    if any(searched):
        cut = [texts.shortened(text, max(width, 60)) for text in searched]
        columns.append(Column.of("rewritten as", cut, numeric=False))
    return Table(columns, splits=True)


def _why(found: Diagnosis, query: str) -> str:
    scored, misses = found.result.scored, found.misses.get(query, ())
    if scored and query not in scored.run.rows:
        return "no results"
    if not misses and which_run(found.result):
        return "no miss in the first run"
    if not misses:
        return "found in part" if found.measure.reads_passages else "all found, in a worse order"
    if len(misses) == 1:
        (miss,) = misses
        place = "in hit " if found.measure.reads_passages else "at "
        moved = f"{miss.stage_rank:,} to " if miss.cause == "demoted" else place
        return cause_of(miss, False) + (f" ({moved}{miss.rank:,})" if miss.rank else "")
    counts = Counter(cause_of(miss, ranks=False) for miss in misses).most_common()
    return "; ".join(f"{number:,} {cause}" for cause, number in counts)


def _causes(found: Diagnosis) -> Table | None:
    queries: dict[str, list[str]] = {}
    for query, misses in found.misses.items():
        for miss in misses:
            queries.setdefault(cause_of(miss, ranks=False), []).append(query)
    rows = sorted(queries, key=lambda cause: (-len(queries[cause]), cause))
    passages = found.measure.reads_passages
    heading = (
        f"not read by {found.measure.name}" if passages else f"not in the top {found.cutoff:,}"
    )
    columns = [
        Column.of(f"relevant, and {heading}", rows, numeric=False),
        Column.of("passages" if passages else "documents", [f"{len(queries[c]):,}" for c in rows]),
        Column.of("queries", [f"{len(set(queries[cause])):,}" for cause in rows]),
    ]
    return Table(columns) if rows else None


def _remarks(found: Diagnosis, failed: Sequence[Shortfall]) -> Iterator[str]:
    if failed:
        weighted = f", given its {weight.field}" if (weight := found.result.weight) else ""
        yield f"cost: what {found.measure.name} would gain if the query were perfect{weighted}."
    if first := which_run(found.result):
        yield first
    elif not found.why_not and (whole := sum(each.query not in found.misses for each in failed)):
        how = "a passage is found in part" if found.measure.reads_passages else "the order is off"
        yield f"In {count(whole, 'query')} nothing is missed, but {how}."
    if excess := found.unavoidable:
        yield f"Even a perfect top {found.cutoff:,} would miss {excess:,} of these documents."
    if found.why_not:
        yield f"Misses and their causes are not shown, as {found.why_not}."
    elif found.causes["not-retrieved"] and not found.corpus_at_hand:
        yield "The corpus is not at hand, so a document that it lacks counts as not retrieved."


def _stages(found: Diagnosis, digits: int) -> Iterator[str]:
    name, size = found.measure.name, found.result.queries.scored
    rows = (
        r for r in earlier_stages(found.result) if name in r.figures and r.queries.scored == size
    )
    cells = {row.system: figure_cell(row.figures[name], digits=digits) for row in rows}
    if said := [f"{system} {cell.text}{cell.marks}" for system, cell in cells.items()]:
        yield f"{name} of its earlier stages: {listed(said, len(said))}."


def _headroom(found: Diagnosis, digits: int) -> Iterator[str]:
    if not (room := found.headroom):
        return
    figure = found.result.figures[found.measure.name]
    star = QUALIFIED * (figure.status == "qualified")
    now, top, every = (
        f"{v:.{digits}f}{star}" for v in (figure.value, room.reranked, room.retrieved)
    )
    best = (
        "all that any stage retrieved" if earlier_stages(found.result) else "all that it retrieved"
    )
    if top != now:
        further = f"; of {best}, {every}" * (every != top)
        yield f"A perfect reranking of the top {room.depth:,} would reach {top}{further}."
    elif every != now:
        yield f"A perfect reranking of {best} would reach {every}."
    elif found.shortfalls:
        yield "No reranking can gain anything: what is missing was not retrieved."


def _unjudged(found: Diagnosis) -> Iterator[str]:
    if queries := [each.query for each in found.shortfalls if each.unjudged]:
        depth, scored = min(found.cutoff, DEPTH), found.result.scored
        yield (
            f"Not listed as failing: {listed(queries)}. "
            f"Half or more of their top {depth} is unjudged."
        )
        if scored and (way := top_up_command([scored], depth)):
            yield f"To have them judged: {way}"
