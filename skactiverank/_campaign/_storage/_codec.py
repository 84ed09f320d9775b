"""Arrays, tables and settings as bytes, in formats that hold no code."""

import io
import json
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from skactiverank import partitions, policies
from skactiverank._models._scorecard._estimator import Scorecard
from skactiverank._models._scorecard._settings import as_plain
from skactiverank._tables._columns import category_name
from skactiverank._tables._embeddings import vector_length
from skactiverank._tables._source import Table

_BUILT_IN = {
    name: getattr(module, name)
    for module in (partitions, policies)
    for name in module.__all__
} | {"Scorecard": Scorecard}
_CONTAINERS = {"list": np.ndarray.tolist, "tuple": lambda cell: tuple(cell.tolist())}


def pack_array(array: Any) -> bytes:
    """Write an array in NumPy's format."""
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def unpack_array(data: bytes) -> np.ndarray:
    """Read what `pack_array` wrote."""
    return np.load(io.BytesIO(data), allow_pickle=False)


def pack_frame(frame: pd.DataFrame) -> bytes:
    """Write a frame as an Arrow file, with its columns numbered and without its index."""
    columns = {}
    for position in range(frame.shape[1]):
        values = frame.iloc[:, position].reset_index(drop=True)
        if isinstance(values.dtype, pd.SparseDtype):
            values = values.sparse.to_dense()
        if vector_length(values):
            cells = values.astype(object).where(values.notna(), None)
            container = type(cells.dropna().iloc[0]).__name__
            columns[f"{position} {container}"] = _of_one_type(cells)
            continue
        if not _fits_arrow(values):
            # The rankers read such values by these names anyway.
            values = values.map(category_name, na_action="ignore")
        columns[str(position)] = values
    file = io.BytesIO()
    pd.DataFrame(columns).to_feather(file)
    return file.getvalue()


def unpack_frame(data: bytes, names: list[Any]) -> pd.DataFrame:
    """Read what `pack_frame` wrote."""
    frame = pd.read_feather(io.BytesIO(data))
    # Vectors come back in the containers that the user's own code was given.
    for name in frame:
        if rebuild := _CONTAINERS.get(name.partition(" ")[2]):
            frame[name] = frame[name].map(rebuild, na_action="ignore")
    return frame.set_axis(names, axis=1)


def _of_one_type(cells: pd.Series) -> pd.Series:
    """Return vectors as arrays of one type, which Arrow needs."""
    arrays = cells.map(np.asarray, na_action="ignore")
    dtype = np.result_type(*{array.dtype for array in arrays.dropna()})
    dtype = np.dtype(float) if dtype.kind == "O" else dtype  # None among the numbers
    return arrays.map(lambda a: a.astype(dtype, copy=False), na_action="ignore")


def _fits_arrow(values: pd.Series) -> bool:
    """Say whether a column comes back as it went in: mixed types and lists do not."""
    import pyarrow as pa

    if values.dtype in (np.float64, np.int64):
        return True
    try:
        file = io.BytesIO()
        values.head(1).to_frame("values").to_feather(file)
        pd.read_feather(file)
        return not pa.types.is_nested(pa.array(values, from_pandas=True).type)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return False


def pack_table(table: Table) -> dict[str, bytes]:
    """Write a pool. Frames of other libraries come back as pandas frames."""
    if isinstance(table.data, pd.DataFrame):
        return {
            "frame": pack_frame(table.data),
            "names": pack_json(list(table.data.columns)),
        }
    if sparse.issparse(table.data):
        file = io.BytesIO()
        sparse.save_npz(file, table.data)
        return {"sparse": file.getvalue()}
    return {"array": pack_array(table.data)}


def unpack_table(records: dict[str, bytes]) -> Any:
    """Read what `pack_table` wrote."""
    if "frame" in records:
        return unpack_frame(records["frame"], unpack_json(records["names"]))
    if "sparse" in records:
        return sparse.load_npz(io.BytesIO(records["sparse"]))
    return unpack_array(records["array"])


def pack_json(value: Any) -> bytes:
    """Write plain values, and the library's own partitions, policies and scorecard."""
    return json.dumps(value, default=_as_plain).encode()


def can_keep(estimator: Any) -> bool:
    """Say whether `pack_json` can write a ranker's `estimator`, which a subclass is not."""
    return isinstance(estimator, str | None) or type(estimator) in _BUILT_IN.values()


def as_text(value: Any) -> str:
    """Write what `pack_json` does, for a column of text."""
    return pack_json(value).decode()


def pack_values(values: dict[str, Any]) -> dict[str, bytes]:
    """Write each array as a record, and the plain values together as one more."""
    arrays = {n: v for n, v in values.items() if isinstance(v, np.ndarray)}
    plain = {name: value for name, value in values.items() if name not in arrays}
    records = {f"{name}.npy": pack_array(array) for name, array in arrays.items()}
    return records | {"values.json": pack_json(plain)}


def unpack_values(records: dict[str, bytes]) -> dict[str, Any]:
    """Read what `pack_values` wrote."""
    arrays = {
        name.removesuffix(".npy"): unpack_array(data)
        for name, data in records.items()
        if name.endswith(".npy")
    }
    return {**unpack_json(records["values.json"]), **arrays}


def unpack_json(data: bytes | str) -> Any:
    """Read what `pack_json` wrote."""
    return json.loads(data, object_hook=_rebuilt)


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    name = type(value).__name__
    if _BUILT_IN.get(name) is type(value):
        if isinstance(value, Scorecard):
            settings = {k: as_plain(v) for k, v in value.get_params().items()}
            return {"built_in": name, "with": settings}
        if isinstance(value, BaseEstimator):
            return {"built_in": name, "with": value.get_params()}
        if is_dataclass(value) and not isinstance(value, type):
            return {"built_in": name, "with": asdict(value)}
    raise ValueError(
        f"A campaign stores no code, so it cannot keep {value!r}. Use the library's own "
        "partitions and policies, and text or numbers for ids and column names."
    )


def _rebuilt(fields: dict[str, Any]) -> Any:
    return (
        _BUILT_IN[fields["built_in"]](**fields["with"])
        if fields.keys() == {"built_in", "with"}
        else fields
    )
