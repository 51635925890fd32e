"""Whole processes timed beside their peers. docs/speed.md has the method."""

from pathlib import Path

TRACK = Path(__file__).parents[3] / "shared" / "data" / "trec-dl-2021.tar.xz"
