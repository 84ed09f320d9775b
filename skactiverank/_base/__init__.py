"""Types, checks, random streams and safe writes."""
