"""Tables as people publish them, and new rows that are unlike those of training."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest

import covey
from covey import data, nn
from support import BUILD, run

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=400).round(3)
STILL = {"optimizer": nn.Sgd(1e-12), "epochs": 1}

CONFIG = """
[data]
train = "a.csv"
{}
[model]
layers = [{{ type = "flatten" }}, {{ type = "dense", units = "outputs" }}]
[train]
epochs = 2
"""


def linear(outputs):
    return lambda scope, x: nn.dense(scope / "out", covey.flatten(x), outputs)


def fitted(source, outputs=1, **options):
    trial = covey.Trial(linear(outputs), **{"optimizer": nn.Adam(0.02), "epochs": 20} | options)
    return covey.fit([trial], source, progress=False).model()


def command(folder, *arguments):
    return subprocess.run(
        [BUILD / "covey", *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


def train(folder, text, keys, *arguments):
    (folder / "a.csv").write_text(text)
    (folder / "c.toml").write_text(CONFIG.format(keys))
    return command(folder, "train", "c.toml", "--out", "run", "--quiet", *arguments)


def as_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize("cells", [("yes", ""), ("yes", "none"), ("1", ""), (1.0, None)])
def test_an_empty_flag_is_information(cells):
    labels = np.arange(400) % 2
    table = data.from_columns({"flag": [cells[n] for n in labels], "y": labels}, target="y")
    assert fitted(table, 2).evaluate(table)["accuracy"] == 1


def test_a_categorical_of_numbers_is_a_category_and_a_series_is_the_target():
    frame = pd.DataFrame({"zone": pd.Categorical([10, 20, 30, 20] * 100), "noise": NOISE})
    price = frame.zone.map({10: 500.0, 20: 900.0, 30: 600.0}).astype(float).rename("price") + NOISE
    trial = covey.Trial(linear(1), optimizer=nn.Adam(0.02), epochs=30)
    results = covey.fit([trial], (frame, price), validation=(frame[:50], price[:50].to_numpy()))
    model = results.model()
    found = model.predict(pd.DataFrame({"noise": [0, 0, 0], "zone": [10, 20, 30]}))
    np.testing.assert_allclose(found[:, 0], [500, 900, 600], atol=5)
    assert model.evaluate((frame, price))["rmse"] < 5
    with pytest.raises(ValueError, match="also among the features"):
        covey.fit([trial], (frame, frame.noise))


def test_a_frame_of_numbers_stays_an_array_whose_columns_go_by_name():
    frame = pd.DataFrame({"a": NOISE, "b": NOISE[::-1]})
    model = covey.Model.from_bytes(fitted((frame, 3 * frame.a), epochs=60).to_bytes())
    expected = model.predict(frame.to_numpy())
    np.testing.assert_array_equal(model.predict(frame[["b", "a"]]), expected)
    assert model.evaluate((frame[["b", "a"]], 3 * frame.a))["rmse"] < 0.05
    with pytest.warns(RuntimeWarning, match="taken in their order"):
        np.testing.assert_array_equal(model.predict(frame.set_axis(["c", "d"], axis=1)), expected)


def test_new_rows_are_matched_with_care_and_warned_of(tmp_path, recwarn):
    codes = ["01234", "AB12", "00077", "AB12"] * 100
    columns = {"key": range(400), "code": codes, "size": NOISE, "y": NOISE + NOISE[::-1]}
    model = fitted(data.from_columns(columns, target="y", id="key"))
    written = model.predict({"code": ["01234", "00077"], "size": [0, 0]})["y"]
    np.testing.assert_array_equal(model.predict({"code": [1234, 77], "size": [0, 0]})["y"], written)
    assert not recwarn.list

    for new, words in [
        ({"code": ["ZZ9"], "size": [0]}, 'column "code" has 1 cell .* never saw: "ZZ9"'),
        ({"code": ["AB12"] * 3, "size": [0, -999, 99999]}, "2 cells far outside .* 99999"),
        ({"code": ["AB12"] * 2, "size": [None, None]}, "only empty cells"),
        ({"kye": [1], "code": ["AB12"], "size": [0]}, 'no id column "key".* "kye"'),
    ]:
        with pytest.warns(RuntimeWarning, match=words):
            model.predict(new)
    (tmp_path / "new.csv").write_text("code,size\nAB12,1\n,\n\nAB12,2\n\n")
    with pytest.warns(RuntimeWarning, match="2 blank rows between others, the first on line 3"):
        assert len(model.predict(tmp_path / "new.csv")) == 2


def test_warnings_survive_quiet(tmp_path):
    rows = as_csv(name=[f"person {n}" for n in range(400)], a=NOISE, y=NOISE) + "late,1,\n"
    done = train(tmp_path, rows, 'target = "y"\non_error = "skip"\nvalidation = 0.2')
    assert done.returncode == 0
    dropped, skipped = done.stderr.splitlines()
    assert 'left out 1 column: "name" (looks like an id)' in dropped
    assert "skipped 1 of 401 samples" in skipped


@pytest.mark.parametrize("off", ["0", '""', "false"])
def test_validation_can_be_turned_off(off, tmp_path):
    keys = 'target = "y"\nvalidation = 0.2'
    done = train(tmp_path, as_csv(a=NOISE, y=NOISE), keys, "--set", f"data.validation={off}")
    assert done.returncode == 0
    assert "train_rmse" in done.stdout
    assert "validation" not in done.stdout


def test_a_file_without_a_header_predicts_with_or_without_its_target(tmp_path):
    frame = pd.DataFrame({"y": NOISE * 2, "a": NOISE, "b": NOISE[::-1]})
    text = frame.to_csv(index=False, header=False)
    assert "data.header = false" in train(tmp_path, text, 'target = "y"').stderr
    assert train(tmp_path, text, 'target = "column_1"\nheader = false').returncode == 0
    frame[["a", "b"]].to_csv(tmp_path / "new.csv", index=False, header=False)
    frame[["a"]].to_csv(tmp_path / "short.csv", index=False, header=False)
    whole = command(tmp_path, "predict", "run", "a.csv").stdout
    assert len(whole.splitlines()) == 401
    assert command(tmp_path, "predict", "run", "new.csv").stdout == whole
    assert (
        "needs the 3 of the training file"
        in command(tmp_path, "predict", "run", "short.csv").stderr
    )


def test_a_date_and_a_clock_are_the_time_and_a_repeated_hour_can_be_skipped(tmp_path):
    times = pd.date_range("2022-10-20", periods=400, freq="h", tz="Europe/Berlin")
    text = as_csv(day=times.strftime("%d.%m.%y"), clock=times.strftime("%H:%M"), y=NOISE)
    keys = 'target = "y"\ntime = ["day", "clock"]\nwindow = { length = 6 }\n'
    assert 'data.on_error = "skip"' in train(tmp_path, text, keys).stderr
    assert "skipped 1 row with the time" in train(tmp_path, text, keys + 'on_error = "skip"').stderr
    printed = run(
        BUILD / "covey", "predict", "run", "a.csv", "--set=data.on_error=skip", cwd=tmp_path
    )
    expected = times[-1].tz_localize(None) + pd.Timedelta(hours=1)
    assert pd.Timestamp(pd.read_csv(io.StringIO(printed)).day.iloc[-1]) == expected


@pytest.mark.parametrize("options", [{"time": "day"}, {"group": "site"}])
def test_a_split_keeps_a_class_that_it_leaves_no_training_row(options):
    labels = ["cat", "dog"] * 199 + ["fox"] * 2
    days = pd.date_range("2020-01-01", periods=400)
    columns = {"day": days, "site": np.arange(400) // 80, "a": NOISE, "y": labels}
    table = data.from_columns(columns, target="y", **options)
    parts = [data.fold(table, index, 4)[0] for index in range(4)]
    assert all(part.classes == ["cat", "dog", "fox"] for part in parts)
    assert any('no training row of "fox"' in " ".join(part.notes) for part in parts)
    results = covey.fit([covey.Trial(linear(3))], table, folds=4, progress=False)
    assert results.model().classes == ["cat", "dog", "fox"]


def test_several_outputs_for_one_target_come_in_its_units():
    levels = np.float32([0.05, 0.5, 0.95])
    a, spread = RANDOM.normal(size=(2, 4000))

    def pinball(output, y):
        return covey.mean(covey.maximum(levels * (y - output), (levels - 1) * (y - output)))

    columns = {"a": a, "price": 1000 + 100 * a + 20 * spread, "other": a}
    table = data.from_columns(columns, target="price", ignore="other")
    model = fitted(table, 3, loss=pinball, optimizer=nn.Adam(0.003))
    np.testing.assert_allclose(model.predict({"a": [0.0]})["y"], [[967, 1000, 1033]], atol=5)
    both = data.from_columns(columns, target=["price", "other"])
    with pytest.raises(covey.ShapeError, match="in whose units"):
        fitted(both, 6, loss=lambda output, y: covey.mean(output) - covey.mean(y))


def test_an_export_warns_of_a_column_that_f32_cannot_hold(tmp_path):
    seconds = 1.7e9 + 1.5 * np.arange(400)
    model = fitted(data.from_columns({"ts": seconds, "a": NOISE, "y": NOISE}, target="y"), epochs=1)
    with pytest.warns(RuntimeWarning, match='"ts" only in steps of 128') as caught:
        covey.models.write_onnx(tmp_path / "a.onnx", model)
    assert len(caught) == 1


def opened(folder, text, **options):
    (folder / "a.csv").write_text(text)
    return data.open(folder / "a.csv", **options)


@pytest.mark.parametrize(
    ("cells", "kind", "warning"),
    [
        (["2WD", "4WD"] * 199 + ["AWD"] * 2, "category", None),
        ([f"{n % 90 + 1} {'days' if n % 90 else 'day'}" for n in range(400)], "number", None),
        ([f"{n % 90} sq ft" for n in range(400)], "number", None),
        ([f"{n % 90} m2" for n in range(400)], "number", None),
        ([f"{n % 90} {'kg' if n % 3 else 'g'}" for n in range(400)], "category", "several units"),
        ([f"{'$€'[n % 2]}{n % 90}" for n in range(400)], "number", "$ and €"),
        (["01234", "90210"] * 200, "category", None),
    ],
)
def test_units_and_codes_are_told_apart(cells, kind, warning):
    table = data.from_columns({"a": cells, "y": NOISE}, target="y")
    assert table.notes[0].split()[:2] == ["a", kind]
    assert [warning in each for each in table.warnings] == ([True] if warning else [])


def test_a_target_of_times_or_of_mixed_units_makes_no_classes():
    times = [f"2:{n % 60:02}:{n // 60:02}" for n in range(400)]
    assert data.from_columns({"a": NOISE, "y": times}, target="y").read(30, 1)["y"] == 2.5
    weights = [f"{n} {'kg' if n % 3 else 'g'}" for n in range(400)]
    with pytest.raises(covey.DataError, match="without a unit"):
        data.from_columns({"a": NOISE, "y": weights}, target="y").read(0, 1)


@pytest.mark.parametrize(
    "rows",
    [
        '"1","x","u",NA\n"2","y","v",2.5\n',
        '"1","x","u",1.5\n',
        '"Fiat","x","u",NA\n"Opel","y","v",2\n',
    ],
)
def test_r_writes_row_names_without_a_header_cell(rows, tmp_path):
    table = opened(tmp_path, '"a","b","c"\n' + rows, target="a")
    assert table.classes[0] == "x"


def test_a_long_file_is_read_as_its_frame_is_wherever_its_odd_cells_lie(tmp_path):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({f"c{n}": (99 * random.normal(size=30_000)).round(n) for n in range(12)})
    frame = frame.assign(n=random.permutation(30_000), few=np.arange(30_000) // 9000)
    frame.loc[::7, "c3"] = None
    frame["late"] = ["1"] * 29_000 + ["a, b"] * 1000
    lines = frame.to_csv(index=False).splitlines()
    lines.insert(20_000, "1,2")
    found = opened(tmp_path, "\n".join(lines), target="few", on_error="skip")
    expected = data.from_columns(frame, target="few")
    assert found.classes == expected.classes == ["0", "1", "2", "3"]
    assert "running number" in found.notes[12]
    np.testing.assert_equal(found.read(0, found.size), expected.read(0, 30_000))


def test_a_remark_after_trailing_commas_shifts_no_column(tmp_path):
    with pytest.raises(covey.DataError, match=r"a\.csv:3"):
        opened(tmp_path, "a,b,y\n5,0.1,5,\n7,0.3,5,check\n9,0.2,5,\n8,1,5,\n", target="y").read(
            0, 1
        )


def test_a_last_row_of_empty_cells_is_warned_of(tmp_path):
    assert opened(tmp_path, "a,b\n1,2\n,\n").warnings == [
        "passed over 1 row of empty cells at the end"
    ]
    assert not opened(tmp_path, pd.DataFrame({"a": NOISE}).to_csv() + "\n\n").warnings


def test_years_of_two_digits_are_never_misplaced(tmp_path):
    with pytest.raises(covey.DataError, match="%d/%m/%y"):
        opened(tmp_path, "day\n01/02/98\n03/04/00\n").read(0, 1)
    with pytest.raises(ValueError, match="fits no column"):
        opened(tmp_path, "day\n01/02/98\n03/04/00\n", date_format="%d/%m/%Y").read(0, 1)
    with pytest.raises(covey.DataError, match="year first or last"):
        opened(tmp_path, "day\n13-11-01\n13-12-01\n14-01-01\n").read(0, 1)


class TestStartingFromAModel:
    def test_its_columns_and_scales_are_kept(self):
        old = pd.DataFrame(
            {"size": 100 + 50 * NOISE, "city": ["Bern", "Graz", "Lyon", "Graz"] * 100}
        )
        old["price"] = 10 * old["size"] + old.city.map({"Bern": 1000, "Graz": 0, "Lyon": -500})
        first = fitted(data.from_columns(old, target="price"))
        new = old.replace({"Bern": "Zug"}).assign(age=NOISE, price=old.price * 2)[:150]
        with pytest.warns(RuntimeWarning) as caught:
            later = fitted(data.from_columns(new, target="price"), start_from=first, **STILL)
        np.testing.assert_allclose(later.predict(old), first.predict(old), rtol=1e-5)
        assert ['"Zug"' in str(each.message) for each in caught] == [True, False]
        assert '"age"' in str(caught[1].message)

    def test_its_classes_are_kept_unless_its_last_layer_is_not(self):
        def network(classes):
            return lambda s, x: nn.dense(s / "out", nn.dense(s / "hidden", x, 4), classes)

        def fit(rows, classes, **options):
            trial = covey.Trial(network(classes), **STILL, **options)
            return covey.fit([trial], data.from_columns(rows, target="y"), progress=False).model()

        old = pd.DataFrame({"a": NOISE, "y": ["cat", "dog", "fox", "dog"] * 100})
        first = fit(old, 3)
        fewer = old[old.y != "cat"]
        np.testing.assert_allclose(fit(fewer, 3, start_from=first).predict(old), first.predict(old))
        headless = fit(fewer, 2, start_from=covey.Weights(first, ignore=["out"]))
        assert headless.classes == ["dog", "fox"]
        hidden = [model.end_with("hidden").predict(old) for model in (first, headless)]
        np.testing.assert_allclose(*hidden)
        with pytest.warns(RuntimeWarning, match='lacks the classes "owl"'):
            fit(old.replace({"cat": "owl"}), 3, start_from=first)

    def test_a_frame_is_read_as_it_was_for_that_model(self):
        clean = pd.DataFrame({"a": 50 + 9 * NOISE, "b": NOISE[::-1]})
        for frame in (clean, clean.mask(clean > 70)):
            first = fitted((frame, NOISE))
            later = fitted((clean[["b", "a"]], NOISE), start_from=first, **STILL)
            np.testing.assert_allclose(later.predict(clean), first.predict(clean), rtol=1e-5)
        with pytest.warns(RuntimeWarning, match="trained on a table"):
            fitted((clean.to_numpy(), NOISE), start_from=first, **STILL)

    def test_its_targets_keep_their_order_and_stay_numbers(self):
        rows = pd.DataFrame({"a": NOISE, "p": 100 + NOISE, "q": -NOISE})
        first = fitted(data.from_columns(rows, target=["p", "q"]), 2)
        swapped = data.from_columns(rows, target=["q", "p"])
        with pytest.warns(RuntimeWarning, match="keep the earlier model's order"):
            later = fitted(swapped, 2, start_from=first, **STILL)
        np.testing.assert_allclose(later.predict(rows), first.predict(rows), rtol=1e-5)
        first = fitted(data.from_columns(rows, target="p"))
        few = data.from_columns(rows.round({"p": 0}), target="p")
        later = fitted(few, start_from=first, **STILL)
        np.testing.assert_allclose(later.predict(rows), first.predict(rows), rtol=1e-5)

    def test_columns_that_are_left_out_or_kept_are_named(self):
        rows = pd.DataFrame({"a": NOISE, "b": NOISE[::-1], "y": NOISE})
        first = fitted(data.from_columns(rows, target="y"))
        new = data.from_columns(rows.assign(user_id=range(400)), target="y", ignore="b")
        with pytest.warns(RuntimeWarning) as caught:
            fitted(new, start_from=first, **STILL)
        said = " ".join(str(each.message) for each in caught)
        assert '"user_id" (looks like an id)' in said
        assert 'keeps, the columns "b"' in said

    def test_its_pictures_are_normalised_as_they_were(self):
        x = RANDOM.integers(0, 256, (40, 4, 4, 1), "u1")
        plain = data.from_arrays(x, np.arange(40) % 2)
        first = fitted(data.transform(plain, [data.Normalize([0.5], [0.1])]), 2)
        later = fitted(plain, 2, start_from=first, **STILL)
        np.testing.assert_allclose(later.predict(x), first.predict(x), rtol=1e-5)
        other = data.transform(plain, [data.Standardize()])
        with pytest.warns(RuntimeWarning, match="normalised otherwise"):
            fitted(other, 2, start_from=first, **STILL)

    def test_its_vocabulary_is_kept(self):
        def network(scope, ids):
            words = nn.embedding(scope / "words", ids, 10, 4)
            pooled = nn.masked_average_pool(scope / "pool", words, covey.sequence_length(ids))
            return nn.dense(scope / "out", pooled, 2)

        texts = ["good good film", "bad film"] * 20
        first = covey.fit([covey.Trial(network)], data.from_texts(texts, [1, 0] * 20)).model()
        other = data.from_texts(["bad bad bad play", "good play"] * 20, [0, 1] * 20)
        with pytest.warns(RuntimeWarning, match='vocabulary lacks 1 word: "play"'):
            later = covey.fit([covey.Trial(network, start_from=first, **STILL)], other).model()
        np.testing.assert_allclose(later.predict(texts), first.predict(texts), rtol=1e-6)

    def test_a_config_keeps_those_of_a_run_folder(self, tmp_path):
        assert train(tmp_path, as_csv(a=NOISE, y=NOISE), 'target = "y"').returncode == 0
        (tmp_path / "b.csv").write_text(as_csv(a=NOISE / 2 + 1, y=NOISE * 7))
        changes = ["data.train=b.csv", "model.weights=run", "train.learning_rate=1e-12"]
        later = covey.train(tmp_path / "c.toml", tmp_path / "later", set=changes).model()
        rows = {"a": [0.5, -1]}
        expected = covey.load(tmp_path / "run").predict(rows)["y"]
        np.testing.assert_allclose(later.predict(rows)["y"], expected, rtol=1e-5)
