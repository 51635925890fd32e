"""Check stored evidence later: records, and the tables in documents that rest on them."""
