"""The `harness` command. Only the chosen command's module is imported, to start quickly."""

import atexit
import gc
import io
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NoReturn

from harness.core.errors import HarnessError, display_path, nearest
from harness.core.imports import imported

JOBS = {
    "every day": {
        "init": ("init", "make a workspace with the shipped configs"),
        "eval": ("evaluate", "run the systems of configs, then score, compare and record them"),
        "queries": ("queries", "show which queries fail and why, which moved, or one in full"),
        "explain": ("explain", "explain a finding: why a figure is withheld or starred"),
        "golden": ("evaluation_cli", "show each query's Precision@K for RRF on a golden dataset"),
    },
    "run files": {
        "score": ("score", "score run files against a key (qrels), and check them"),
        "compare": ("compare", "test whether run files beat a baseline"),
        "overlap": ("overlap", "show how alike runs are, with no key"),
        "fuse": ("fuse", "fuse run files into one"),
        "trec_eval": ("trec_eval", "score a run with trec_eval's flags and output"),
        "inspect": (
            "inspect_file",
            "show what a file is read as: its columns, counts and first rows",
        ),
    },
    "keys and judging": {
        "import-log": ("import_log", "make queries and a key of clicks from a search log"),
        "pool": ("pool", "collect systems' top results into a key, to be judged"),
        "sample": ("sample", "draw documents to judge from the whole corpus, to estimate recall"),
        "judge": ("judge", "grade a key's open pairs: in a browser or a sheet, or by a model"),
        "settle": ("settle", "grade the few pairs that decide a verdict or a gate"),
        "questions": ("questions", "have a language model write queries and a key for documents"),
        "agree": ("agree", "show how two keys agree, on grades and on systems"),
        "audit": ("audit", "test that measures respond, or that a key can be reused"),
    },
    "stored evidence": {
        "verify": ("verify", "check every record, a document's tables, or a bundle"),
        "bundle": ("bundle", "pack tables or records in one archive that anyone can verify"),
        "history": ("history", "list a config's records and what changed between them"),
    },
    "your shell": {
        "completion": ("completion", "print a script that makes Tab complete these commands"),
    },
}
"""Each command's module and summary, under the heading that `--help` gives it."""
COMMANDS = {name: command for job in JOBS.values() for name, command in job.items()}

EXAMPLE = """\
example:
  harness init && harness eval configs/rrf.yaml

`harness COMMAND --help` gives a command's options and examples.
Exit status: 0 all is well; 1 a figure is withheld, or a gate or check fails;
2 bad input or usage."""


def program() -> int:
    """`main` in a process of its own, which a scoring command may tune and need not tear down."""
    if not _scores(sys.argv[1:]):
        return main()
    # No matrix here is large, and OpenBLAS's idle threads spin on the cores that workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once it has freed a block this large, glibc keeps smaller ones for reuse.
    bytes(30_000_000)
    gc.set_threshold(1_000_000)  # Scoring makes many small objects, but few cycles.
    status = main()
    from harness.core import plugins

    # A plug-in may rely on Python to close its files, and an error may leave output unwritten.
    if status in (0, 1) and not plugins.loaded:
        atexit._run_exitfuncs()
        os._exit(status)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    # Python gives None for a stream that was closed.
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    sys.stdout, sys.stderr = (stream or io.StringIO() for stream in (sys.stdout, sys.stderr))
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _workers(arguments) if _scores(arguments) else nullcontext():
            args = _parsed(arguments)
            status: int = args.run(args)
        sys.stdout.flush()
    except HarnessError as error:
        print(error, file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader has left, as `head` does; Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f"{display_path(error.filename)}: " if isinstance(error.filename, str) else ""
        print(f"{place}{error.strerror or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted; finished work is kept", file=sys.stderr)
        return 130
    return status


class Command(ArgumentParser):
    """One command's parser. Its module has `configure`, `run` and `EXAMPLES`."""

    def __init__(self, name: str) -> None:
        module_name, summary = COMMANDS[name]
        super().__init__(f"harness {name}", description=f"{summary[0].upper()}{summary[1:]}.")
        module = imported(f"harness.cli.{module_name}")
        module.configure(self)
        self.set_defaults(run=module.run)
        self.examples: list[str] = module.EXAMPLES

    def format_usage(self) -> str:
        from harness.cli.help import usage

        return usage(self)

    def format_help(self) -> str:
        from harness.cli.help import page

        return page(self, self.examples)


def _parsed(arguments: list[str]) -> Namespace:
    if not arguments or arguments[0] not in COMMANDS:
        _exit_with_commands(arguments)
    return Command(arguments[0]).parse_args(arguments[1:])


def _exit_with_commands(arguments: list[str]) -> NoReturn:
    about = ["Benchmark search systems, and print a figure only when it is evidence."]
    for title, job in JOBS.items():
        about += ["", f"{title}:", *(f"  {name:<11} {text}" for name, (_, text) in job.items())]
    parser = ArgumentParser(
        "harness",
        usage="harness COMMAND ...",
        description="\n".join([*about, "", EXAMPLE]),
        formatter_class=RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="help", help=SUPPRESS)
    parser.parse_known_args(arguments)
    if not arguments:
        parser.exit(2, parser.format_help())
    parser.error(f"no command '{arguments[0]}'; {nearest(arguments[0], COMMANDS)}")


def _scores(arguments: list[str]) -> bool:
    return bool(arguments) and arguments[0] in ("score", "compare", "agree")


def _workers(arguments: list[str]) -> AbstractContextManager[None]:
    """They start before a scoring command's imports, which are a third of its time."""
    from harness.core.workers import standing_by, workers_for

    sizes = [Path(name).stat().st_size for name in filter(os.path.isfile, arguments)]
    return standing_by(workers_for(sizes), "harness.assess.loose_runs")
