"""The one way through: config, run, record, key, score, checks, figures."""
