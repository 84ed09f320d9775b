"""The ways to spend a budget, each with the ranking that it delivers."""
