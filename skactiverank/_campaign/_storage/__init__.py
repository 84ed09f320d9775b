"""The campaign file, and its earlier formats."""
