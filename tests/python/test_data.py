"""Sources of one's own, pipelines, and models that are given raw data."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import covey
from covey import data, nn
from support import banded_images, small_model


def test_a_getter_trains_to_the_bits_of_its_arrays():
    x, y = banded_images()
    own = data.from_function(len(y), lambda i: (x[i], y[i]))
    models = [
        covey.fit([covey.Trial(small_model)], each, validation=0.2)[0].model()
        for each in (own, (x, y))
    ]
    np.testing.assert_array_equal(models[0].predict(x), models[1].predict(x))


def test_a_pipeline_chains():
    source = data.from_arrays({"x": np.arange(10.0)})
    odd = source.filter(lambda sample: sample["x"] % 2).map(lambda sample: {"x": 10 * sample["x"]})
    batches = odd.cache().shard(2, 0).repeat(2).take(5).batch(2, threads=2).prefetch(2)
    assert [batch["x"].tolist() for batch in batches] == [[10, 50], [90, 10], [50]]
    assert sorted(source.shuffle(3).read(0, 10)["x"]) == list(range(10))


def test_what_a_getter_raises_on_a_worker_reaches_every_trial():
    x, y = banded_images()
    source = data.from_function(len(y), lambda i: (x[i], y[i]))

    def objective(scope, batch):
        return covey.Objective({}, nn.cross_entropy(small_model(scope, batch["x"]), batch["y"]))

    samples = {threading.get_ident(): lambda sample: sample}
    failing = source.map(lambda sample: samples[threading.get_ident()](sample))
    for result in covey.fit([covey.Trial(objective=objective)] * 2, failing, progress=False):
        with pytest.raises(KeyError):
            result.model()


def test_a_table_model_takes_frames_dicts_and_paths(tmp_path, capsys):
    size = np.random.default_rng(0).uniform(0, 10, 200)
    frame = pd.DataFrame({"size": size, "x": ["a", "b"] * 100, "price": 1000 + 50 * size})
    frame.to_csv(tmp_path / "a.csv", index=False)
    trial = covey.Trial(lambda s, x: nn.dense(s, x, 1), optimizer=nn.Sgd(0.1), epochs=30)
    model = covey.fit([trial], data.open(tmp_path / "a.csv", target="price"))[0].model()
    assert "  size " in capsys.readouterr().err
    model = pickle.loads(pickle.dumps(model))

    np.testing.assert_allclose(model.predict({"x": ["a"], "size": [4]})["y"], [[1200]], rtol=1e-3)
    np.testing.assert_array_equal(
        model.predict(frame[["x", "size"]]), model.predict(tmp_path / "a.csv")
    )
    assert model.evaluate(frame) == model.evaluate(tmp_path / "a.csv")


def test_an_image_model_prepares_arrays_of_any_size_as_in_training():
    x, y = banded_images()
    source = data.transform(
        data.from_arrays(x, y), [data.Resize(6), data.RandomFlip(), data.Standardize()]
    )
    model = covey.fit([covey.Trial(small_model, epochs=5)], source)[0].model()
    larger = x.repeat(3, 1).repeat(3, 2)
    assert (model.predict(larger).argmax(1) == y).mean() > 0.95
    with pytest.raises(covey.DataError, match="8-bit pixels"):
        model.predict(x / 255)
