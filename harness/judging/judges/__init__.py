"""Who or what grades a pair. Each file owns one kind of judge, with its config class."""
