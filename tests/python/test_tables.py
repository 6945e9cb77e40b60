"""Tables from dicts of columns."""

import datetime
from decimal import Decimal

import numpy as np
import pytest

import covey
from covey import data


def coded(column, **options):
    source = data.from_columns({"a": column}, **options)
    return source.read(0, len(source))["x"].tolist()


@pytest.mark.parametrize(
    "column",
    [
        [1, 5, None],
        (1.0, 5, float("nan")),
        ["1", " 5 ", "N/A"],
        [Decimal(1), np.float32(5), None],
        np.array([1, 5, np.nan], np.float32),
        np.array([1, 0, 5, 0, np.nan])[::2],
        np.ma.array([1, 5, 99], mask=[False, False, True]),
        np.array(["2024-01-01", "2024-03-01", "NaT"], "datetime64[ns]"),
        np.array([1, 5, "NaT"], "timedelta64[h]"),
        [datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1, 0, 1), None],
        [datetime.timedelta(1), datetime.timedelta(2), None],
    ],
)
def test_numbers_and_times_of_any_type_are_standardised(column):
    np.testing.assert_allclose(coded(column), [[-1], [1], [0]], atol=1e-6)


def test_text_is_one_hot_and_booleans_are_zero_and_one():
    assert coded(["b", None, np.str_("a")]) == [[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]]
    assert coded([True, False, None]) == [[1], [0], [0.5]]
    assert coded(np.array([True, False])) == [[1], [0]]


def test_integers_too_large_for_a_float_stay_apart():
    assert coded(np.array([2**60, 2**60 + 1]), categorical="a") == [[1, 0, 0], [0, 1, 0]]


def test_options_are_keywords():
    columns = {"key": ["p", "q"], "size": ["1,5", "3,5"], "junk": [1, 2], "y": [0.5, 7]}
    source = data.from_columns(columns, target="y", id="key", ignore=["junk"], decimal=",")
    assert {name: array.tolist() for name, array in source.read(0, 2).items()} == {
        "x": [[-1], [1]],
        "y": [[0.5], [7]],
    }


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ([1, 2], TypeError, "expected a dict of columns or a DataFrame, not list"),
        ({"a": 1}, TypeError, "put it in a list"),
        ({"a": np.zeros((2, 2))}, TypeError, "shape"),
        ({"a": [[1], [2, 3]]}, TypeError, "holds a list"),
        ({"a": [1], "b": [1, 2]}, covey.ShapeError, "has 2 values"),
        ({"a": []}, covey.DataError, "no rows"),
        ({"a": [1, 2, "x", 4, 7, 9]}, covey.DataError, 'row 2: "x" in column "a" is not a number'),
    ],
)
def test_bad_columns_are_explained(columns, error, message):
    with pytest.raises(error, match=message):
        data.from_columns(columns).read(0, 1)
