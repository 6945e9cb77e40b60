"""The networks that people export today, from PyTorch and scikit-learn, beside ONNX Runtime."""

import exports
import numpy as np
import onnxruntime
import pytest
import skl2onnx
from sklearn import compose, decomposition, impute, neural_network, pipeline, preprocessing

import covey
from covey import models, nn
from runs import command
from support import run

pytestmark = pytest.mark.filterwarnings("ignore")


def run_runtime(path, inputs, batch):
    """In batches of the size that the file fixes, if it does."""
    session = onnxruntime.InferenceSession(path)
    count = len(next(iter(inputs.values())))
    rows = np.resize(np.arange(count), (-(-count // (batch or count)), batch or count))
    parts = [session.run(None, {name: x[each] for name, x in inputs.items()})[0] for each in rows]
    return np.concatenate(parts)[:count]


def check_network(name, path, batch):
    inputs = {key: x.numpy() for key, x in exports.inputs_for(name, 5, 9 if batch else 12).items()}
    network = models.Onnx(path)
    graph = covey.Graph()
    is_text = name in exports.ON_IDS
    fed = {
        key: graph.input(
            key,
            "i32" if is_text else "f32",
            (None, None) if is_text and not batch else (None, *x.shape[1:]),
        )
        for key, x in inputs.items()
    }
    output = network(graph.scope("net"), fed)[network.outputs[0]]
    assert None not in output.shape[1:]
    loss, weights = ((output - 1) ** 2).mean(), graph.scope().parameters()
    update = nn.minimize(graph.scope("sgd"), nn.Sgd(1e-3), loss, weights)
    session = covey.Session(graph)
    arrays = {fed[key]: x for key, x in inputs.items()}

    expected = run_runtime(path, inputs, batch)
    assert np.abs(expected[0] - expected[1]).max() > 1e-3
    assert np.abs(session.run(output, arrays) - expected).max() < 1e-4
    before = session.weights()
    assert session.run(loss, arrays, updates=update) > session.run(loss, arrays)
    moved = sum((session.get(each) != before[each.name]).any() for each in weights)
    assert moved > 0.8 * len(weights)
    # Masks and such are not trained. An exporter may spell a table out, or repeat a token.
    if not name.startswith("swin") and batch != 2 and name != "dinov2":
        original = sum(each.numel() for each in exports.made(name).parameters())
        assert 0.99 * original < sum(before[each.name].size for each in weights) <= original


def cases():
    """The new exporter takes seconds for each, so most of its files are left to the slow tests."""
    quick = {
        ("vit", 1),
        ("distilbert", 2),
        ("distilbert", None),
        ("swin_timm", 2),
        ("lstm", 1),
        ("unet", None),
    }
    for name in exports.NETWORKS:
        for batch in (1, 2, None):
            yield name, False, batch
            yield pytest.param(
                name, True, batch, marks=() if (name, batch) in quick else pytest.mark.slow
            )


@pytest.mark.parametrize(("name", "dynamo", "batch"), list(cases()))
def test_a_network_from_pytorch_runs_and_trains_on_another_batch(name, dynamo, batch, tmp_path):
    exports.export(name, tmp_path / "net.onnx", dynamo, batch)
    check_network(name, tmp_path / "net.onnx", batch)


RANDOM = np.random.default_rng(0)
X = RANDOM.normal(3, 2, (200, 5)).astype("f4")
STEPS = {
    "standard": lambda: [preprocessing.StandardScaler()],
    "imputed": lambda: [impute.SimpleImputer(), preprocessing.MinMaxScaler(), decomposition.PCA(4)],
    "columns": lambda: [
        compose.make_column_transformer(
            (preprocessing.RobustScaler(), [0, 2, 1]), remainder="passthrough"
        ),
        preprocessing.Normalizer(),
    ],
}
TARGETS = {
    "two classes": (X[:, 0] > X[:, 1]).astype(int),
    "three classes": X[:, :3].argmax(1) + 5,
    "named classes": np.array(["a", "b", "c"])[X[:, :3].argmax(1)],
    "numbers": X[:, 0] - X[:, 1],
}


def exported_pipeline(steps, y, x, path):
    kind = neural_network.MLPRegressor if y.dtype.kind == "f" else neural_network.MLPClassifier
    fitted = pipeline.make_pipeline(
        *steps, kind(hidden_layer_sizes=(16, 8), max_iter=300, random_state=0)
    ).fit(x, y)
    path.write_bytes(skl2onnx.to_onnx(fitted, x[:1]).SerializeToString())
    return fitted


@pytest.mark.parametrize("targets", TARGETS)
@pytest.mark.parametrize("steps", STEPS)
def test_a_pipeline_of_scikit_learns_predicts_what_it_did(steps, targets, tmp_path):
    x = np.where((RANDOM.random(X.shape) < 0.1) & (steps == "imputed"), np.nan, X)
    fitted = exported_pipeline(STEPS[steps](), TARGETS[targets], x, tmp_path / "mlp.onnx")
    network = models.Onnx(tmp_path / "mlp.onnx")
    rows = covey.Graph().input("x", "f32", (None, 5))
    outputs = network(rows.graph.scope(), {network.inputs[0]: rows})
    found = [outputs[name].eval({rows: x}) for name in network.outputs]
    expected = fitted.predict(x)[:, None] if targets == "numbers" else fitted.predict_proba(x)
    assert np.abs(found[0] - expected).max() < 1e-4
    if targets in {"two classes", "three classes"}:
        np.testing.assert_array_equal(found[1], fitted.predict(x))


@pytest.mark.parametrize("targets", ["two classes", "named classes"])
def test_a_config_trains_a_pipeline_on_from_its_logits(targets, tmp_path):
    labels = np.unique(TARGETS[targets], return_inverse=True)[1]
    fitted = exported_pipeline(STEPS["standard"](), TARGETS[targets], X, tmp_path / "mlp.onnx")
    np.savez(tmp_path / "rows.npz", x=X, y=labels)
    (tmp_path / "c.toml").write_text(
        'data.train = "rows.npz"\nmodel.onnx = "mlp.onnx"\n'
        'sweep.grid."train.learning_rate" = [0, 1e-3]'
    )
    run(*command(tmp_path / "c.toml", tmp_path / "run"))
    same, further = (
        covey.load(path).evaluate((X, labels))["loss"]
        for path in sorted(tmp_path.glob("run/trials/*"))
    )
    assert same == pytest.approx(
        -np.log(fitted.predict_proba(X)[np.arange(200), labels]).mean(), 1e-4
    )
    assert further < same
