"""How good a ranking is, and the random draws that it takes to tell."""
