"""Whole processes timed beside their peers. docs/speed.md has the method."""
