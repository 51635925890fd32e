"""The page on which a person judges, and the loopback server behind it."""
