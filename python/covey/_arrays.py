"""Brings whatever users pass as an array or a dtype into a form that the bindings can borrow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_NAMES: dict[np.dtype[Any], str] = {
    np.dtype(np.float32): "f32",
    np.dtype(np.int32): "i32",
    np.dtype(np.uint8): "u8",
    np.dtype(np.bool_): "boolean",
    np.dtype(np.float64): "f64",
    np.dtype(np.int64): "i64",
}


def as_plain_array(value: Any) -> NDArray[Any]:
    """Returns `value` as an aligned, row-major array of one of Covey's types; a view if it can."""
    if isinstance(value, np.ma.MaskedArray) and np.ma.getmaskarray(value).any():
        raise TypeError("the array has masked elements; fill them first")
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        value = _through_dlpack(value.detach() if getattr(value, "requires_grad", False) else value)
    array = np.asarray(value)
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind not in "fiub":
        raise TypeError(
            f"expected an array of numbers or booleans, but got {type(value).__name__} of {dtype}"
        )
    if dtype == np.uint64 and array.size > 0 and array.max() > np.iinfo(np.int64).max:
        raise OverflowError(f"{array.max()} is too large for a 64-bit signed integer")
    if dtype not in _NAMES:
        dtype = np.dtype(np.float32 if dtype.kind == "f" else np.int64)
    return np.require(array, dtype, ["C", "A"])


def _through_dlpack(value: Any) -> Any:
    """Returns `value` itself if it refuses, but can be converted to NumPy in its own way."""
    try:
        return np.from_dlpack(value)
    except Exception:  # Each library refuses with an exception of its own.
        if not hasattr(value, "__array__"):
            raise
        return value


def name_of_dtype(dtype: Any) -> str:
    """Returns Covey's name for a NumPy type. Any other text is returned as it is."""
    if isinstance(dtype, str):
        return next((name for known, name in _NAMES.items() if known.name == dtype), dtype)
    return _NAMES.get(np.dtype(dtype), np.dtype(dtype).name)
