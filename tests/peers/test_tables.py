"""Tables that pandas writes or holds, against scikit-learn's coding of them."""

import csv

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import LabelEncoder, OneHotEncoder, StandardScaler

from covey import data


def make_frame(count=300):
    random = np.random.default_rng(0)
    cities = ["Zürich", "São Paulo", 'Paris, "TX"', "a;b", "two\nlines"]
    frame = pd.DataFrame(
        {
            "income": random.normal(5e4, 2e4, count),
            "visits": pd.array(random.integers(0, 50, count), "Int64"),
            "city": pd.Categorical(random.choice(cities, count)),
            "joined": pd.to_datetime(random.integers(1.5e9, 1.7e9, count), unit="s"),
            "member": pd.array(random.random(count) < 0.3, "boolean"),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.05)


def expected_features(frame):
    def standardised(values):
        return np.nan_to_num(StandardScaler().fit_transform(values.astype(float).to_frame()))

    member = frame.member.astype(float)
    return np.column_stack(
        [
            standardised(frame.income),
            standardised(frame.visits),
            OneHotEncoder(sparse_output=False).fit_transform(
                frame[["city"]].astype(object).fillna("")
            ),
            np.zeros(len(frame)),
            standardised((frame.joined - frame.joined.min()).dt.total_seconds()),
            member.fillna(member.mean()),
        ]
    )


def read_all(source):
    return source.read(0, len(source))


@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"index": True, "na_rep": "NA"},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n", "quoting": csv.QUOTE_ALL},
        {"encoding": "utf-16", "sep": "\t"},
        {"encoding": "cp1252", "sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"},
        {"date_format": "%m/%d/%Y %I:%M:%S %p"},
        {"compression": "gzip"},
    ],
)
def test_what_pandas_writes_is_coded_as_scikit_learn_and_as_the_frame_is(dialect, tmp_path):
    frame = make_frame()
    frame.to_csv(tmp_path / "table", **{"index": False} | dialect)
    x = read_all(data.open(tmp_path / "table"))["x"]
    np.testing.assert_allclose(x, expected_features(frame), atol=1e-6)
    np.testing.assert_array_equal(x, read_all(data.from_columns(frame))["x"])


def test_times_in_a_zone_are_instants():
    frame = make_frame()
    zoned = frame.assign(joined=frame.joined.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"))
    x = read_all(data.from_columns(zoned))["x"]
    np.testing.assert_allclose(x, expected_features(frame), atol=1e-6)


def test_only_the_training_rows_are_fitted():
    frame = make_frame()
    table = data.from_columns(frame.assign(number=frame.index), target="number")
    train = read_all(data.split(table, 0.3)[0])
    rows = train["y"][:, 0].astype(int)
    np.testing.assert_allclose(train["x"], expected_features(frame.iloc[rows]), atol=1e-6)


@pytest.mark.parametrize("classes", [["b", "C", "a"], [10, 2, -1], [True, False]])
def test_labels_are_those_of_a_label_encoder(classes):
    frame = make_frame().assign(y=np.resize(classes, 300))
    y = read_all(data.from_columns(frame, target="y"))["y"]
    np.testing.assert_array_equal(y, LabelEncoder().fit_transform(frame.y))
