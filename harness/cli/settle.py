"""`harness settle`: grade the few pairs that decide a verdict or a gate."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.api import compare, evaluate, score
from harness.assess.gates import measures_of, parse_gate
from harness.assess.report import Report
from harness.cli import output
from harness.cli.judge import add_judge_options, automatic_judge, person_of
from harness.cli.key_options import dataset_in, dataset_of, is_config, whole_number
from harness.cli.score import add_scoring_options, scoring_options
from harness.core.errors import HarnessError, display_path
from harness.data.datasets.spec import DatasetSpec
from harness.experiment.settling import Settling
from harness.judging.checking import grade_batches_from
from harness.judging.grading import judge_batches
from harness.judging.judges.existing import ExistingKey
from harness.judging.page.server import serve
from harness.judging.page.session import JudgingSession
from harness.judging.people import InBatches, set_scale
from harness.judging.store import stored

EXAMPLES = [
    "harness settle qrels.txt old.trec new.trec -m AP --dataset films -o new.qrels",
    "harness settle configs/search.yaml --baseline git:main --budget 50",
    "harness settle qrels.txt old.trec new.trec --judge model.yaml --dataset films",
]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="configs; or a key and run files, as QRELS BASELINE RUN...",
    )
    add(
        "-o",
        "--output",
        type=Path,
        metavar="KEY",
        help="where the grades go (default: QRELS if harness made it, or else a copy in qrels/)",
    )
    add("--budget", type=whole_number(1, 10**9), metavar="N", help="ask for at most N grades")
    add(
        "--dataset",
        metavar="ID",
        help="where the documents are: films, an ir_datasets id, or a config that names a dataset",
    )
    output.add_baseline_option(parser)
    add_judge_options(parser)
    add_scoring_options(parser)
    output.add_verdict_options(parser)


def run(args: Namespace) -> int:
    of_configs = all(map(is_config, args.sources[1:] or args.sources))
    report = _evaluated(args) if of_configs else _compared(args)
    if len(report.datasets) > 1:
        raise HarnessError("a key is for one dataset; choose it with --dataset")
    if not any(row.scored for row in report.results):
        return output.show(report, args)
    spec = _dataset(args, of_configs)
    first = [*report.results[0].figures][:1]
    measures = [*report.results[0].figures] if args.measures else [] if report.gates else first
    settling = Settling(
        report, args.output, measures, not args.judge, spec, args.budget, args.seed, args.slices
    )
    closing = settling.closing()
    if settling.open_questions():
        closing = _judged(settling, args, spec) or closing
        settling.follow()
    notes = [closing]
    if settling.is_apart and settling.has_key:
        key = display_path(settling.path)
        use = (
            f"write `qrels: {key}` in the config"
            if of_configs
            else f"give it in place of {args.sources[0]}"
        )
        level = next(row.scored.relevance_level for row in report.results if row.scored)
        use += f", with --relevance-level {level}" * (level != 1 and not of_configs)
        notes.append(f"The grades are in {key}. To go on using them, {use}.")
    elif settling.has_key and of_configs:
        settling.take(_evaluated(args))
    report = settling.report
    return output.show(replace(report, notes=(*report.notes, *notes)), args)


def _compared(args: Namespace) -> Report:
    if args.baseline:
        raise HarnessError("--baseline goes with configs; of loose runs, the first is the baseline")
    if len(args.sources) < 2:
        raise HarnessError("name a config, or a key and its runs: QRELS BASELINE RUN...")
    qrels, first, *others = args.sources
    options = scoring_options(args)
    # A default measure that nobody asked for could be withheld, and fail a gate that is met.
    options["measures"] = args.measures or measures_of(map(parse_gate, args.gates))
    if not others:
        return score(qrels, first, **options)
    return compare(qrels, first, others, **output.verdict_options(args), **options)


def _evaluated(args: Namespace) -> Report:
    options: dict[str, Any] = dict(scoring_options(args))
    own = {name: options.pop(name) for name in ("measures", "gates", "slices")}
    if stray := [name for name, value in options.items() if value]:
        raise HarnessError(
            f"--{stray[0].replace('_', '-')} goes with loose files; a config has its own"
        )
    verdicts = output.verdict_options(args) | own
    return evaluate(args.sources, dataset=args.dataset, baseline=args.baseline, **verdicts)


def _dataset(args: Namespace, of_configs: bool) -> DatasetSpec | None:
    if of_configs:
        return dataset_in(args.sources[0], args.dataset)
    named = args.dataset or (None if Path(args.sources[0]).exists() else args.sources[0])
    return dataset_of(named) if named else None


def _judged(settling: Settling, args: Namespace, spec: DatasetSpec | None) -> str | None:
    """Has the batches graded, and gives the closing sentence unless the judge broke off."""
    path, judge = settling.path, automatic_judge(args)
    if spec is None and settling.has_key:
        spec = stored(path).dataset_spec()
    dataset = spec.open() if spec else None
    if dataset is None and (judge is None or judge.reads_documents):
        raise HarnessError(
            "a judge needs the documents; add --dataset ID, or --dataset CONFIG for your own files"
        )
    settling.begin()
    if isinstance(judge, ExistingKey) and settling.checks_model:
        return grade_batches_from(
            path, judge.on(dataset).judgments, person_of(args), settling.next_batch
        )
    if judge:
        return judge_batches(path, judge, dataset, settling.next_batch)
    if args.max_grade:
        set_scale(path, args.max_grade)
    session = JudgingSession(
        path, dataset, InBatches(person_of(args), settling.next_batch), args.image
    )
    serve(session, args.port)
    return session.closing or "Grading has stopped; run the same command to go on."
