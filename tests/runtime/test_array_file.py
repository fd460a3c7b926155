from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as numpy_strategies

from tasteapp.runtime.array_file import ArrayFileError, read_array_file, write_array_file


@dataclass
class Pair:
    first: np.ndarray
    second: np.ndarray


def write_pair(path, first, second):
    with path.open("wb") as file:
        write_array_file(file, Pair(first, second), tag="1")
    return path


arrays = numpy_strategies.arrays(
    numpy_strategies.boolean_dtypes() | numpy_strategies.integer_dtypes() | numpy_strategies.floating_dtypes(),
    numpy_strategies.array_shapes(min_side=0),
)


@given(first=arrays, second=arrays)
def test_arrays_of_any_dtype_shape_and_memory_order_round_trip(tmp_path_factory, first, second):
    loaded = read_array_file(write_pair(tmp_path_factory.mktemp("pair") / "file", first, second.T), Pair, tag="1")
    np.testing.assert_array_equal(loaded.first, first, strict=True)
    np.testing.assert_array_equal(loaded.second, second.T, strict=True)


def test_an_array_that_is_referenced_twice_is_stored_once(tmp_path):
    array = np.arange(10_000)
    path = write_pair(tmp_path / "file", array, array)
    assert path.stat().st_size < 1.1 * array.nbytes
    np.testing.assert_array_equal(read_array_file(path, Pair, tag="1").second, array)


def test_another_tag_is_rejected(tmp_path):
    with pytest.raises(ArrayFileError, match="expected '2'"):
        read_array_file(write_pair(tmp_path / "file", np.ones(1), np.ones(1)), Pair, tag="2")


def test_every_truncation_is_rejected(tmp_path):
    content = write_pair(tmp_path / "file", np.arange(3), np.ones(2)).read_bytes()
    for length in range(len(content)):
        (path := tmp_path / str(length)).write_bytes(content[:length])
        with pytest.raises(ArrayFileError):
            read_array_file(path, Pair, tag="1")
