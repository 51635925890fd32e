"""Measures, and the one call to pytrec_eval."""
