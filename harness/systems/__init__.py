"""Queries in, a run out. Each file owns one kind of system, with its config class."""
