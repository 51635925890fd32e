"""Files in and out: runs, keys and the tables that users keep."""
