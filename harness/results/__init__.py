"""From scores and findings to figures, verdicts and the one report object."""
