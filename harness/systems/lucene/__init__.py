"""Keyword search with Lucene."""
