"""A ranking as one file with no code and no row. The names written never change."""

from skactiverank._model_file._model import SavedModel, read_model, write_model
from skactiverank._model_file._record import Record
from skactiverank._models._container import is_model_file

__all__ = ["Record", "SavedModel", "is_model_file", "read_model", "write_model"]
