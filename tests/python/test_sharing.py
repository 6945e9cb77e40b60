"""Sharing, finding and freezing variables, and ops of one's own."""

import copy
import pickle

import numpy as np
import pytest

import covey
from covey import nn
from support import banded_images, evaluate, small_model

X = np.linspace(-1, 1, 6, dtype="f4").reshape(2, 3)
CUBE = covey.CustomOp("cube", lambda x: x**3, lambda x, _, gradient: 3 * x**2 * gradient)


def test_layers_share_what_they_are_handed():
    graph = covey.Graph()
    first = nn.dense(graph.scope("a"), graph.constant(X), 2)
    weight, bias = graph.scope("a").variables()
    second = nn.dense(graph.scope("b"), graph.constant(X), weight=weight, bias=bias)
    assert len(graph.scope().variables()) == 2
    np.testing.assert_array_equal(evaluate(first), evaluate(second))
    assert evaluate(covey.gradients(covey.sum(first + second), [bias])[0]).tolist() == [4, 4]


def test_dropout_follows_a_fed_flag():
    graph = covey.Graph()
    flag = graph.input("training", bool, ())
    y = nn.dropout(graph.scope().training(flag), graph.constant(np.ones(100)))
    session = covey.Session(graph)
    assert set(session.run(y, {flag: True})) == {0, 2}
    assert set(session.run(y, {flag: False})) == {1}


def test_variables_and_outputs_are_found_and_frozen_by_pattern():
    net = covey.Graph().scope("net")
    small_model(net.frozen("conv"), net.graph.input("x", "f32", (None, 12, 12, 1)))
    assert [each.name for each in net.variables(["*/bias", "out/b*"])] == [
        "net/conv/bias",
        "net/out/bias",
    ]
    assert [each.name for each in net.parameters("*/bias")] == ["net/out/bias"]
    assert net.output("conv").shape == net.outputs("c*")[0].shape == (None, 12, 12, 16)
    assert "416 (frozen)" in net.summary()
    with pytest.raises(ValueError, match="the nearest are conv/bias"):
        net.variables("cnov")


def test_a_trial_starts_from_a_model_and_gives_features():
    data = banded_images()
    earlier = covey.fit([covey.Trial(small_model)], data)[0].model()
    trial = covey.Trial(small_model, seed=1, start_from=earlier, freeze="conv")
    later = covey.fit([trial], data)[0].model()
    features = later.end_with("conv").predict(data[0])
    np.testing.assert_array_equal(features, earlier.end_with("conv").predict(data[0]))
    assert (later.predict(data[0]) != earlier.predict(data[0])).any()
    assert "frozen" in later.summary()


def test_a_numpy_op_has_values_and_gradients():
    outer = covey.CustomOp(
        "outer",
        lambda a, b, power: np.outer(a, b) ** power,
        lambda a, b, _power, _output, gradient: (gradient @ b, a @ gradient, None),
        shape=lambda a, b, _: (a[0], b[0]),
    )
    graph = covey.Graph()
    a, b = graph.input("a", "f32", (None,)), graph.constant([1.0, 10.0])
    y = CUBE(outer(a, b, graph.constant(1)))
    assert y.shape == (None, 2)
    found = covey.Session(graph).run([y, *covey.gradients(covey.sum(y), [a, b])], {a: [1, 2]})
    assert [each.tolist() for each in found] == [[[1, 1000], [8, 8000]], [3003, 12012], [27, 2700]]


def test_a_numpy_op_trains_on_workers_and_is_handed_to_load(tmp_path):
    def model_with(op):
        return lambda scope, x: op(small_model(scope, x))

    x, y = banded_images()
    results = covey.fit([covey.Trial(model_with(op)) for op in (CUBE, lambda v: v * v * v)], (x, y))
    model = results[0].model()
    np.testing.assert_allclose(model.predict(x), results[1].model().predict(x), atol=1e-4)
    model.save(tmp_path)
    np.testing.assert_array_equal(
        covey.load(tmp_path, custom_ops=[CUBE]).predict(x), model.predict(x)
    )
    assert copy.deepcopy(model).summary() == model.summary()
    with pytest.raises(TypeError, match="custom op cannot be pickled"):
        pickle.dumps(model)


def test_what_a_numpy_op_raises_comes_back_and_fails_its_trial_alone():
    broken = covey.CustomOp("broken", lambda x: {}["key"], lambda *_: None)
    trials = [covey.Trial(lambda s, x: broken(small_model(s, x))), covey.Trial(small_model)]
    results = covey.fit(trials, banded_images(), progress=False)
    assert results[1].status == covey.Status.done
    with pytest.raises(KeyError):
        results[0].model()
    with pytest.raises(TypeError, match="must return a tuple of sizes"):
        covey.CustomOp("odd", abs, shape=lambda _: "wide")(covey.Graph().constant(1.0))


def test_a_numpy_op_may_keep_its_arrays_and_sees_denormals():
    kept = []
    keep = covey.CustomOp(
        "keep", lambda x: kept.append(x * np.float32(1e-40)) or kept.append(x) or x
    )
    graph = covey.Graph()
    x = graph.input("x", "f32", ())
    session = covey.Session(graph)
    y = keep(x + 1)
    for value in (0, 5):
        session.run(y, {x: value})
    assert kept[0] > 0
    assert (kept[1], kept[3]) == (1, 6)


def test_lookup_tables_take_arrays_or_values():
    graph = covey.Graph()
    keys = graph.constant([20, 5])
    assert evaluate(covey.LookupTable([10, 20], X, fallback=9).lookup(keys)).tolist() == [
        X[1].tolist(),
        [9] * 3,
    ]
    assert evaluate(covey.LookupTable(keys, keys + 1).lookup(keys)).tolist() == [21, 6]
