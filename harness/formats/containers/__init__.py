"""Each kind of file: unpacked, and turned into rows or text."""
