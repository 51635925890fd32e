"""One file for each finding: its code, its page and the check that raises it."""
