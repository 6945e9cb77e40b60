"""Lists and tables that name pictures, which Pillow writes."""

import json

import numpy as np
import pytest
from PIL import Image

import covey
from covey import data, nn
from support import ROOT

STORED = ROOT / "tests/stored/format_1_images"
LABELS = ["cat", "dog"] * 10
CONFIG = """
[data]
train = "a.csv"
target = "weight"
image_size = 4
[model]
layers = [{ type = "flatten" }, { type = "dense", units = "outputs" }]
[train]
epochs = 150
learning_rate = 0.02
"""


def linear(scope, x):
    return nn.dense(scope / "out", covey.flatten(x), 2)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my pictures").mkdir()
    for n in range(20):
        Image.new("L", (6, 5), 200 * (n % 2)).save(tmp_path / f"my pictures/{n}.png")
    return tmp_path


def write_list(folder, heading, line):
    rows = [
        line.format(
            path=f"my pictures/{n}.png", label=label, age=n % 3, weight=5.5 * (n % 2) + n % 3
        )
        for n, label in enumerate(LABELS)
    ]
    (folder / "a.csv").write_text(heading + "\n".join(rows))
    return folder / "a.csv"


@pytest.mark.parametrize(
    ("heading", "line", "options"),
    [
        ("", "{label},{path}", {}),
        ("", "{label} {path}", {}),
        ("label,file\n", "{label},{path}", {}),
        ("file,kind\n", "{path},{label}", {"target": "kind"}),
        ("Pets of 2024\n\nkind;file\n", "{label};{path}", {}),
        ("age,Label,file\n", "{age},{label},{path}", {}),
        ("", "{age},{label},{path}", {"header": False, "target": "column_2"}),
    ],
)
def test_columns_may_come_in_any_order(heading, line, options, folder):
    source = data.open(write_list(folder, heading, line), **options)
    samples = source.read(0, source.size)
    assert [source.classes[label] for label in samples["y"]] == LABELS
    assert samples["x"][:, 0, 0, 0].tolist() == [0, 200] * 10
    assert ("features" in samples) == ("age" in line)


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("file label age\n", "{path} {label} {age}"),
        ("age file label\n", "{age} {path} {label}"),
        ("My own pets\nfile label\n", "{path} {label}"),
    ],
)
def test_spaces_may_part_the_columns(heading, line, folder):
    (folder / "pictures").symlink_to("my pictures")
    path = write_list(folder, heading, line)
    path.write_text(path.read_text().replace("my pictures", "pictures"))
    source = data.open(path)
    assert [source.classes[label] for label in source.read(0, 20)["y"]] == LABELS


def test_ids_and_further_words_do_not_pass_for_labels(folder):
    for heading in ["id,file\n", ",file\n"]:
        assert not data.open(write_list(folder, heading, "{age},{path}")).classes
    [warning] = data.open(write_list(folder, "", "{path} {label} {age}")).warnings
    assert 'such as "cat 0" are taken whole' in warning


def test_a_model_that_overlooks_the_other_columns_is_warned_of(folder):
    source = data.open(write_list(folder, "age,file,label\n", "{age},{path},{label}"))
    with pytest.warns(RuntimeWarning, match="never reads its other columns"):
        covey.fit([covey.Trial(linear)], source, progress=False)


@pytest.mark.parametrize("kind", ["png", "gif", "webp", "tiff"])
def test_white_ink_needs_a_black_background_which_the_model_keeps(kind, tmp_path):
    for n, label in enumerate(["left", "right"]):
        ink = np.full((4, 2, 4), 255, "u1")
        ink[:, n, 3] = 0
        (tmp_path / "ink" / label).mkdir(parents=True)
        Image.fromarray(ink).save(tmp_path / f"ink/{label}/a.{kind}", lossless=True)
    assert "data.background" in data.open(tmp_path / "ink").warnings[0]
    source = data.open(tmp_path / "ink", background="black")
    assert not source.warnings
    assert source.read(0, 2)["x"][:, 0, :, 0].tolist() == [[0, 255], [255, 0]]
    model = covey.fit([covey.Trial(linear)], source, progress=False).model()
    loaded = covey.Model.from_bytes(model.to_bytes())
    expected = model.predict(source.read(0, 2)["x"])
    np.testing.assert_array_equal(loaded.predict(tmp_path / "ink"), expected)
    still = covey.Trial(linear, start_from=model, optimizer=nn.Sgd(1e-12))
    later = covey.fit([still], tmp_path / "ink", progress=False).model()
    np.testing.assert_allclose(later.predict(tmp_path / "ink"), expected, rtol=1e-6)


def test_a_config_that_starts_from_a_first_format_model_of_arrays_has_no_background(tmp_path):
    for n, label in enumerate(["left", "right"]):
        ink = np.zeros((2, 2, 4), "u1")
        ink[:, n, :3] = 200
        (tmp_path / "ink" / label).mkdir(parents=True)
        Image.fromarray(ink).save(tmp_path / f"ink/{label}/a.png")
    arrays = data.open(tmp_path / "ink", background="none").read(0, 2)

    def network(scope, x):
        return nn.dense(scope / "out", covey.flatten(x), 2)

    earlier = covey.fit([covey.Trial(network)], arrays, progress=False).model()
    earlier.save(tmp_path / "earlier")
    description = tmp_path / "earlier/model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format": 1}))
    (tmp_path / "c.toml").write_text(
        '[data]\ntrain = "ink"\n[train]\nlearning_rate = 0\n[model]\nweights = "earlier"\n'
        'layers = [{ type = "flatten" }, { type = "dense", name = "out", units = 2 }]\n'
    )
    later = covey.train(tmp_path / "c.toml", tmp_path / "run", progress=False).model()
    np.testing.assert_allclose(later.predict(tmp_path / "ink"), earlier.predict(arrays["x"]), 1e-6)


def test_a_model_takes_the_pictures_and_the_other_columns(folder):
    path = write_list(folder, "age,file,weight\n", "{age},{path},{weight}")
    (folder / "c.toml").write_text(CONFIG)
    covey.train(folder / "c.toml", folder / "run", progress=False)
    expected = [5.5 * (n % 2) + n % 3 for n in range(20)]
    np.testing.assert_allclose(covey.load(folder / "run").predict(path)[:, 0], expected, atol=0.1)


def test_bare_pictures_suit_a_model_of_a_table_and_the_reverse(folder):
    def fit(source):
        trial = covey.Trial(linear, epochs=50)
        return covey.fit([trial], source, progress=False).model()

    of_table = fit(data.open(write_list(folder, "file,kind\n", "{path},{label}"), target="kind"))
    of_list = fit(data.open(folder / "a.csv"))
    expected = of_list.predict(folder / "a.csv")
    np.testing.assert_array_equal(of_table.predict(folder / "a.csv"), expected)
    np.testing.assert_array_equal(of_table.predict(folder / "my pictures/1.png"), expected[1:2])
    wider = write_list(folder, "age,file,label\n", "{age},{path},{label}")
    np.testing.assert_array_equal(of_list.predict(wider), expected)
    assert of_list.evaluate(wider) == of_table.evaluate(
        write_list(folder, "file,kind\n", "{path},{label}")
    )


def test_models_of_the_first_release_still_ignore_transparency(tmp_path):
    arrays = np.zeros((2, 8, 8, 3), "u1"), [0, 1]
    covey.fit([covey.Trial(linear)], arrays, progress=False).model().save(tmp_path / "model")
    file = tmp_path / "model/model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 1}))
    saved_again = covey.Model.from_bytes(covey.load(tmp_path / "model").to_bytes())
    for name, alpha in [("clear.png", 0), ("solid.png", 255)]:
        Image.new("RGBA", (8, 8), (30, 60, 90, alpha)).save(tmp_path / name)
    for model in [covey.load(STORED / "run"), saved_again]:
        np.testing.assert_array_equal(*(model.predict(path) for path in tmp_path.glob("*.png")))
    assert (data.open(tmp_path / "clear.png").read(0, 1)["x"] == 255).all()
