"""Choosing rows for what their labels would teach or find."""
