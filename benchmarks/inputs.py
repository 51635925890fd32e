"""What the benchmarks run on: a TREC track's files, and runs that are made once and kept."""

import tarfile
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import TypeAdapter

from harness.core.run import Run
from harness.data.datasets.base import Dataset
from harness.formats.runs import read_run, write_run
from harness.systems.base import AnySystem, retrieve

TRACK = Path(__file__).parents[2] / "shared" / "data" / "trec-dl-2021.tar.xz"


def add_track_option(parser: ArgumentParser) -> None:
    def existing(text: str) -> Path:
        if not Path(text).exists():
            raise ArgumentTypeError(f"{text} is missing; name the track's files with --track")
        return Path(text)

    holds = "an archive or a folder that holds qrels.txt and runs/"
    parser.add_argument("--track", type=existing, default=str(TRACK), metavar="PATH", help=holds)


@contextmanager
def unpacked(track: Path) -> Iterator[Path]:
    """The track's folder, given that or its archive."""
    with TemporaryDirectory() as scratch:
        if track.is_file():
            with tarfile.open(track) as archive:
                archive.extractall(scratch, filter="data")
            track = next(Path(scratch).rglob("qrels.txt")).parent
        yield track


def kept_run(path: Path, system: dict[str, Any], dataset: Dataset, *inputs: Run) -> Run:
    if not path.exists():
        built = TypeAdapter(AnySystem).validate_python(system)
        write_run(retrieve(built, dataset, inputs).run, path, "run")
    return read_run(path)
