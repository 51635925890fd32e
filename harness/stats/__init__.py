"""Tests, intervals and agreement."""
