"""The Python interface: rankers, `evaluate` and `simulate`."""
