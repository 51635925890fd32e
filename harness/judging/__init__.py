"""Runs in, judgments out: pools, samples, judges and the files that hold their work."""
