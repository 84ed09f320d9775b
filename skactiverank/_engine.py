"""The package that pickles of format 1 name. Importing it gives them their classes."""

import skactiverank._storage._released  # noqa: F401  (it takes this module's place)
