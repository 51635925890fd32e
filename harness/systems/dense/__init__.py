"""Models, their vectors and exact search."""
