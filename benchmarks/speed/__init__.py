"""Whole processes timed beside their peers. docs/speed.md has the method."""

import sys
from pathlib import Path

HARNESS = Path(sys.executable).with_name("harness")
TRACK = Path(__file__).parents[3] / "shared" / "data" / "trec-dl-2021.tar.xz"
