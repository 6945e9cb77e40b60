import errno
import inspect
import pickle
import re

import numpy as np
import pytest

import covey
from covey import nn
from support import ROOT, evaluate

A = np.array([[1.0, -2.0], [3.0, 4.0]], np.float32)


@pytest.mark.parametrize(
    "formula",
    [
        lambda a: 1 + a * 2 - a / 4,
        lambda a: 2 - 3 / a + 2**a + abs(-a) ** 2,
        lambda a: np.float32(2) * a + np.int64(1) + A[0] - a * A,
        lambda a: A - a @ a + A @ a,
        lambda a: ((a > 1) & ~(a >= 4)) | (a < -1) | (a <= 0),
    ],
)
def test_operators_mean_what_they_do_in_numpy(formula):
    np.testing.assert_allclose(evaluate(formula(covey.Graph().constant(A))), formula(A), rtol=1e-6)


def test_a_value_has_no_truth():
    with pytest.raises(TypeError, match=r"use covey\.select"):
        bool(covey.Graph().constant(1.0) > 0)


def test_a_custom_loop_trains_and_infers_on_the_same_variables():
    graph = covey.Graph()
    x, y = graph.input("x", "f32", (None, 2)), graph.input("y", "f32", (None, 1))
    net = graph.scope("net")
    loss = nn.squared_error(nn.dense(net.training(), x, 1), y)
    update = nn.minimize(graph.scope("sgd"), nn.Sgd(0.05, momentum=0.9), loss, net.parameters())
    metric = nn.mae(nn.dense(net.reusing(), x, 1), y)
    session, meter = covey.Session(graph, seed=1, threads=1), nn.Meter(metric)
    batch = {x: np.vstack([A, [0, 0]]), y: [[0], [16], [5]]}
    for _ in range(400):
        assert session.run(inputs=batch, updates=[update]) == []
    meter.add(session.run(metric.values, batch))
    assert meter.value() < 1e-3
    np.testing.assert_allclose(session.get(net.parameters()[1]), [5], atol=1e-3)


def test_updates_and_initializers_can_be_written_in_python():
    scope = covey.Graph().scope()
    count = scope.variable("count", [2], lambda s, shape: s.graph.constant(np.full(shape, 3)))
    session = covey.Session(scope.graph)
    assert session.run(count, updates=covey.Update([(count, count * 2)])).tolist() == [3, 3]
    assert session.get(count).tolist() == [6, 6]
    with pytest.raises(TypeError, match=r"must return a covey\.Value, not int"):
        scope.variable("bad", [], lambda *_: 1)


def test_errors_are_of_fitting_types(tmp_path):
    x = covey.Graph().input("x", "f32", (None, 3))
    with pytest.raises(ValueError, match=r"matmul: cannot multiply \[\?, 3\]") as caught:
        x @ x.graph.constant(A)
    assert type(caught.value) is covey.ShapeError
    assert type(pickle.loads(pickle.dumps(caught.value))) is covey.ShapeError
    with pytest.raises(covey.ArgumentError, match='did you mean "relu"'):
        nn.dense(x.graph.scope("a"), x, 2, activation="rleu")
    with pytest.raises(FileNotFoundError, match="absent") as missing:
        covey.data.open(tmp_path / "absent")
    assert missing.value.errno == errno.ENOENT
    nn.dense(x.graph.scope("b"), x, 1000)
    with pytest.raises(MemoryError, match="b/weight"):
        covey.Session(x.graph, memory_limit=1000)


def test_reprs_say_what_matters():
    scope = covey.Graph().scope("net").training()
    assert repr(scope) == "Scope(path='net', is_training=True, is_reusing=False)"
    assert repr(scope.variable("w", (2, 3), nn.ones())) == "<Variable net/w f32 [2, 3]>"
    assert repr(scope.graph.input("x", "u8", (None, 3))) == "<Value u8 [?, 3]>"
    optimizer = pickle.loads(pickle.dumps(nn.Sgd(momentum=0.9)))
    assert (
        repr(optimizer) == "Sgd(learning_rate=0.01, momentum=0.9, nesterov=False, weight_decay=0.0)"
    )


def test_every_public_cpp_function_and_class_has_a_python_name():
    only_in_cpp = {"Shape", "Tensor", "from_frame", "size_of", "to_string", "version"}
    only_in_cpp |= {"Operand", "index", "sizes_of", "split_at"}
    headers = list((ROOT / "include" / "covey").rglob("*.h"))
    assert len(headers) > 20
    for header in headers:
        inner = re.search(
            "namespace (?:covey::)?(data|models|nn|search|text)(?! {\nclass \\w+;)",
            header.read_text(),
        )
        module = getattr(covey, inner[1]) if inner else covey
        pattern = r"^(?:class|struct) COVEY_API (\w+)|^(?:\[\S+ )?COVEY_API [^(]*?(\w+)\("
        for match in re.finditer(pattern, header.read_text(), re.MULTILINE):
            name = match[1] or match[2]
            assert name in only_in_cpp or hasattr(module, name), f"{header.name}: {name}"


@pytest.mark.parametrize("module", [covey, nn, covey.text, covey.data, covey.models, covey.search])
def test_everything_public_has_a_docstring_and_a_repr(module):
    for name, thing in vars(module).items():
        if name.startswith("_"):
            continue
        prose = [line for line in thing.__doc__.splitlines() if not line.startswith(name + "(")]
        assert "".join(prose), name
        assert not inspect.isclass(thing) or thing.__repr__ is not object.__repr__, name
