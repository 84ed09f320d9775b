"""Reading and writing the files that people keep tables in."""
