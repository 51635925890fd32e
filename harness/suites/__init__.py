"""Many experiments from one file: systems × datasets × parameter grids."""
