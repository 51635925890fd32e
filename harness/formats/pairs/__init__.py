"""Rows that pair queries with documents, turned into keys and runs."""
