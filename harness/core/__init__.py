"""The types that every layer passes around, and the plumbing that they share."""
