"""An array as it is stored: its type, the type of its bytes, its shape and those bytes."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitors.columns import Array

FEW = 4  # values, whose bytes are not worth the time to save
GLANCE = 256  # values, that tell whether a column repeats itself, or is not of small numbers


def to_stored(array: Array) -> tuple[str, str, tuple[int, ...], Any]:
    """Small whole numbers, as counts and codes mostly are, are stored in fewer bytes."""
    if array.dtype.hasobject:  # of text, or None
        return _of_texts(array)
    narrow = _narrowed(array) if array.size > FEW and array.dtype.kind in "iuf" else array
    return array.dtype.str, narrow.dtype.str, array.shape, narrow.ravel().view(np.uint8).data


def from_stored(stored: Any) -> Array:
    dtype, narrow, shape, data = stored
    if narrow == "O":
        return np.array(data, object).reshape(shape)
    if dtype == "O":
        texts, index = data
        return np.asarray(np.array(texts, object)[np.frombuffer(index, narrow)]).reshape(shape)
    return np.frombuffer(data, narrow).astype(dtype).reshape(shape)


def _narrowed(array: Array) -> Array:
    if array.size > GLANCE and _narrowed(first := array.flat[:GLANCE]) is first:
        return array
    if not ((most := array.max()) < 2**32 and array.min() >= 0):
        return array
    narrow = array.astype(np.min_scalar_type(int(most)))
    return narrow if array.dtype.kind != "f" or (narrow == array).all() else array


def _of_texts(array: Array) -> tuple[str, str, tuple[int, ...], Any]:
    """Texts that repeat are stored once, and so are one object each when they are read."""
    texts = array.ravel()
    if len(set(texts[:GLANCE])) == len(texts[:GLANCE]):
        return "O", "O", array.shape, texts.tolist()
    found = pc.dictionary_encode(pa.array(texts, pa.string()), null_encoding="encode")
    index = found.indices.to_numpy().astype(np.min_scalar_type(len(found.dictionary)))
    return "O", index.dtype.str, array.shape, (found.dictionary.to_pylist(), index.tobytes())
