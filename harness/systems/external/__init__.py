"""A user's function, program or service."""
