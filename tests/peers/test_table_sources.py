"""Tables of Arrow's libraries, in Parquet and Excel files, and in scikit-learn."""

import datetime
import decimal
import pickle
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import covey
from covey import data, nn
from covey.sklearn import CoveyClassifier, CoveyRegressor
from runs import attempt
from support import BUILD, run


def make_frame(count=200):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": random.normal(5e4, 2e4, count).round(2),
            "rate": random.random(count).round(3).astype(np.float32),
            "visits": pd.array(random.integers(0, 50, count), "Int64"),
            "city": random.choice(["Zürich", "São Paulo", "Bern"], count),
            "joined": pd.to_datetime(random.integers(1.5e9, 1.7e9, count), unit="s"),
            "member": pd.array(random.random(count) < 0.3, "boolean"),
        }
    )
    churn = np.where(frame.income + random.normal(0, 8e3, count) > 5e4, "yes", "no")
    return frame.mask(random.random(frame.shape) < 0.05).assign(churn=churn)


def assert_same(found, expected):
    for name, array in expected.read(0, expected.size).items():
        np.testing.assert_allclose(found.read(0, found.size)[name], array, atol=1e-6)


STREAMS = {
    "pyarrow": pa.table,
    "chunks": lambda frame: pa.concat_tables([pa.table(frame)[:70], pa.table(frame)[70:]]),
    "reader": lambda frame: pa.table(frame).to_reader(64),
    "polars": pl.from_pandas,
    "duckdb": duckdb.from_df,
}


@pytest.mark.parametrize("convert", STREAMS.values(), ids=STREAMS)
def test_an_arrow_stream_is_a_table(convert):
    frame = make_frame()
    table = data.from_columns(frame, target="churn")
    assert_same(data.from_columns(convert(frame), target="churn"), table)
    trial = covey.Trial(lambda scope, x: nn.dense(scope / "out", x, 2))
    model = covey.fit([trial], (convert(frame.drop(columns="churn")), frame.churn)).model()
    np.testing.assert_array_equal(
        model.predict(convert(frame)), covey.fit([trial], table).model().predict(frame)
    )


def test_arrows_own_types_keep_their_meaning():
    stream = pl.DataFrame(
        {
            "code": pl.Series(["1", "2", "10"], dtype=pl.Categorical),
            "price": [decimal.Decimal("1.5"), None, decimal.Decimal("2.5")],
            "span": [datetime.timedelta(days=days) for days in (1, 2, 3)],
            "nothing": [None] * 3,
        }
    )
    expected = [[1, 0, 0, 0, -1, -(1.5**0.5)], [0, 1, 0, 0, 0, 0], [0, 0, 1, 0, 1, 1.5**0.5]]
    np.testing.assert_allclose(data.from_columns(stream).read(0, 3)["x"], expected, atol=1e-6)
    with pytest.raises(TypeError, match="one column"):
        data.from_columns(stream["price"])


def test_columns_without_cells_are_left_out():
    with pytest.warns(RuntimeWarning, match=r"\['tags', 'blob'\]"):
        table = data.from_columns(
            pa.table({"a": [1.5, 3], "tags": [[1], []], "blob": [b"\xff"] * 2})
        )
    assert table.read(0, 2)["x"].tolist() == [[-1], [1]]


def write_report(frame, path):
    with pd.ExcelWriter(path) as writer:
        frame[:3].to_excel(writer, sheet_name="lists")
        frame.to_excel(writer, sheet_name="rows", index=False, startrow=2)
        writer.book["lists"].sheet_state = "hidden"
        writer.book.active = 1
        writer.book["rows"]["A1"], writer.book["rows"]["C1"] = "Customers", 2024


def write_parts(frame, path):
    path.mkdir()
    frame[:90].to_parquet(path / "part-0.parquet", index=False)
    frame[90:].to_parquet(path / "part-1.parquet", index=False)


WRITERS = {
    "report.xlsx": write_report,
    "parts.parquet": write_parts,
    "pandas.parquet": lambda frame, path: frame.set_axis(frame.index[::-1] ** 2).to_parquet(path),
    "polars.parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
    "plain.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "lower.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
}


@pytest.mark.filterwarnings("ignore:.*above its header")
@pytest.mark.parametrize("name", WRITERS)
def test_parquet_and_excel_files_open(name, tmp_path):
    WRITERS[name](make_frame(), tmp_path / name)
    assert_same(
        data.open(tmp_path / name, target="churn"), data.from_columns(make_frame(), target="churn")
    )


@pytest.mark.parametrize(
    ("name", "extra"), [("polars.parquet", "parquet"), ("plain.xlsx", "excel")]
)
def test_the_packages_command_reads_them_and_the_plain_one_says_how(name, extra, tmp_path):
    path, out = tmp_path / name, tmp_path / "run"
    WRITERS[name](make_frame(), path)
    words = ["train", path, "--target", "churn", "--out", out, "--set", "train.epochs=2"]
    assert f"pip install '.[{extra}]'" in attempt([BUILD / "covey", *words]).stderr
    run(sys.executable, "-m", "covey", *words)
    assert len(run(sys.executable, "-m", "covey", "predict", out, path).splitlines()) == 201
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(covey.DataError, match=f"{name}: it cannot be read"):
        data.open(path)


def cannot_apply(_):
    reason = "repeated rows fall into other folds and batches than weighted ones"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@parametrize_with_checks(
    [CoveyClassifier(max_epochs=8, n_jobs=1), CoveyRegressor(max_epochs=8, n_jobs=1)],
    expected_failed_checks=cannot_apply,
)
def test_the_estimators_pass_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_estimators_refuse_columns_in_another_order():
    check_dataframe_column_names_consistency("CoveyRegressor", CoveyRegressor(max_epochs=1))
    features = pa.table(make_frame()[["income", "rate"]])
    model = CoveyClassifier(max_epochs=1).fit(features.to_reader(), make_frame().churn)
    assert model.predict(features.to_reader()).shape == (200,)
    with pytest.raises(ValueError, match="but fit had"):
        model.predict(features.select([1, 0]).to_reader())


@pytest.mark.filterwarnings("ignore:.*gives the target")
def test_an_estimators_model_keeps_names_and_columns_that_look_like_ids():
    frame = pd.DataFrame({"store_id": np.arange(200), "noise": make_frame().rate})
    size = pd.Series(np.where(frame.store_id < 90, "small", "big"), name="size")
    model = CoveyClassifier().fit(frame, size)
    assert model.score(frame, size) > 0.95
    assert model.model_.classes == ["big", "small"]
    assert next(iter(model.model_.explain(frame.join(size)))) == "store_id"
    odd = size.map({"small": " 1", "big": "1"})
    assert CoveyClassifier().fit(frame, odd).score(frame, odd) > 0.95


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
def test_a_search_takes_a_frame_with_text_dates_and_gaps(convert):
    frame = make_frame()
    features, y = convert(frame.drop(columns="churn")), frame.churn.to_numpy()
    grid = {"coveyclassifier__max_epochs": [1, 15]}
    search = GridSearchCV(make_pipeline(CoveyClassifier()), grid, cv=2, scoring="roc_auc").fit(
        features, y
    )
    assert search.best_score_ > 0.85
    assert list(search.feature_names_in_) == list(frame.columns[:-1])
    assert (pickle.loads(pickle.dumps(search)).predict(features) == y).mean() > 0.8
