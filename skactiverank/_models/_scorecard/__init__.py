"""A binned, additive model that can be read as a table of points or run as SQL."""
