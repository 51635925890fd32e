"""trec_eval 9.0.8's own measures and lines, for `harness trec_eval`."""
