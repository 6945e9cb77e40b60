"""Networks that PyTorch and Keras export, and Covey's exports, beside ONNX Runtime."""

import json
from functools import partial

import keras
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import torch
import torchvision

import covey
from covey import data, models, nn
from networks import as_if_trained, pixels, run

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)


def run_runtime(path, x):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def vision(name, side=224, **options):
    return lambda: (torchvision.models.get_model(name, num_classes=20, **options), side)


def mlp():
    layers = [torch.nn.Flatten(), torch.nn.Linear(48, 9), torch.nn.LayerNorm(9), torch.nn.GELU()]
    return torch.nn.Sequential(*layers, torch.nn.Dropout(), torch.nn.Linear(9, 3)), 4


NETWORKS = {
    "mlp": mlp,
    "resnet": vision("resnet18"),
    "vgg": vision("vgg11"),
    "mobilenet_v2": vision("mobilenet_v2"),
    "squeezenet": vision("squeezenet1_0"),
    "inception_v3": vision("inception_v3", 299, transform_input=True, init_weights=False),
}


SLOW = {"vgg": pytest.mark.slow, "inception_v3": pytest.mark.slow}


@pytest.mark.parametrize("name", [pytest.param(one, marks=SLOW.get(one, ())) for one in NETWORKS])
@pytest.mark.parametrize("exporter", ["opset 11", "current"])
def test_what_pytorch_exports_for_one_image_runs_on_any_batch(name, exporter, tmp_path):
    network, side = NETWORKS[name]()
    network = as_if_trained(network, side)
    path = tmp_path / "net.onnx"
    options = {"opset_version": 11, "dynamo": False} if exporter == "opset 11" else {}
    torch.onnx.export(network, (torch.zeros(1, 3, side, side),), path, verbose=False, **options)
    assert (tmp_path / "net.onnx.data").exists() == (exporter == "current")
    x = pixels(2, side) * np.float32([1, 0.5]).reshape(2, 1, 1, 1)
    first = np.ascontiguousarray(x.transpose(0, 3, 1, 2))
    expected = np.concatenate([run_runtime(path, row[None]) for row in first])
    ours = models.Onnx(path)
    for file in tmp_path.iterdir():
        file.unlink()
    assert np.abs(expected[0] - expected[1]).max() > 1e-2
    assert np.abs(run(ours, x) - expected).max() < 1e-4


class Viewing(torch.nn.Module):
    def forward(self, x):
        steps = x.view(x.size(0), -1, 4).permute(0, 2, 1).reshape(-1, 3).softmax(1)
        steps = steps.reshape(steps.size(0), -1, 1).reshape(x.shape[0], 2, -1)
        return steps.reshape(x.size(0), -1, 3).mean(1)


@pytest.mark.parametrize("batch", [1, 2, None])
def test_reshapes_that_merge_the_batch_with_another_axis_and_part_them_again(batch, tmp_path):
    path = tmp_path / "net.onnx"
    options = {"input_names": ["x"], "dynamic_axes": {} if batch else {"x": [0]}, "dynamo": False}
    torch.onnx.export(Viewing(), (torch.zeros(batch or 2, 3, 2, 2),), path, **options)
    assert batch or "Shape" in {node.op_type for node in onnx.load(path).graph.node}
    x = RANDOM.random((5, 3, 2, 2), np.float32)
    np.testing.assert_allclose(run(models.Onnx(path), x), Viewing()(torch.from_numpy(x)), 1e-5)


def test_external_data_must_be_whole_and_beside_the_file(tmp_path):
    path = tmp_path / "net.onnx"
    torch.onnx.export(mlp()[0].eval(), (torch.zeros(1, 3, 4, 4),), path, verbose=False)
    beside = tmp_path / "net.onnx.data"
    beside.write_bytes(beside.read_bytes()[:-1])
    with pytest.raises(covey.DataError, match=r"net\.onnx\.data, which is cut short"):
        models.Onnx(path)
    path.write_bytes(path.read_bytes().replace(b"net.onnx.data", b"../other.data"))
    with pytest.raises(covey.DataError, match="outside the file's folder"):
        models.Onnx(path)


def from_keras(model, shape, path):
    model(np.zeros(shape, np.float32))
    model.export(str(path), format="onnx", verbose=False)
    return models.Onnx(path)


def test_a_convolutional_network_from_keras(tmp_path):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    image = keras.Input((20, 20, 3))
    x = layers.Conv2D(8, 3, 2, "same")(layers.Rescaling(2, -1)(image))
    x = layers.ReLU(6)(layers.BatchNormalization(beta_initializer="random_normal")(x))
    x = layers.Concatenate()([x + layers.DepthwiseConv2D(3, padding="same")(x), x])
    x = layers.AveragePooling2D(3, 1, "same")(layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D()(x)))
    x = layers.Concatenate()([layers.Flatten()(x), layers.GlobalAveragePooling2D()(x)])
    model = keras.Model(image, layers.Dense(4, "softmax")(x))
    ours = from_keras(model, (1, 20, 20, 3), tmp_path / "net.onnx")
    x = pixels(3, 20)
    assert np.abs(run(ours, x) - run_runtime(tmp_path / "net.onnx", x)).max() < 1e-4


def test_an_mlp_from_keras_trains_further_inside_a_model(tmp_path):
    keras.utils.set_random_seed(0)
    # The exporter would leave out biases that are all zero.
    dense = partial(keras.layers.Dense, bias_initializer="random_normal")
    layers = [keras.Input((2,)), dense(32, "relu"), dense(8, "tanh")]
    inner = from_keras(keras.Sequential(layers), (1, 2), tmp_path / "mlp.onnx")
    x = RANDOM.normal(size=(2000, 2)).astype(np.float32)
    assert np.abs(run(inner, x) - run_runtime(tmp_path / "mlp.onnx", x)).max() < 1e-4

    def model(scope, x):
        return nn.dense(scope / "out", inner(scope / "keras", x), 2)

    trials = [
        covey.Trial(model, optimizer=nn.Adam(0.01), epochs=5, freeze=freeze)
        for freeze in ([], ["keras"])
    ]
    learnt, frozen = covey.fit(trials, (x, x[:, 0] * x[:, 1] > 0), validation=0.2, progress=False)
    assert learnt.metrics["validation_accuracy"] > 0.95 > frozen.metrics["validation_accuracy"]
    before, after = frozen.model().weights(), learnt.model().weights()
    assert len(after) == 6
    assert all((after[name] != before[name]).any() for name in after)


def exported(model, tmp_path):
    models.write_onnx(tmp_path / "model.onnx", model)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    return tmp_path / "model.onnx"


def every_layer(scope, x):
    x = nn.conv2d(scope / "conv", x, 6, kernel=(3, 2), stride=2, activation="gelu")
    x = nn.batch_norm(scope / "norm", x, activation="elu")
    x = nn.residual(scope / "block", x, lambda s, v: nn.conv2d(s / "c", v, 6, groups=3, dilation=2))
    x = nn.conv2d_transpose(scope / "up", x, 4, stride=2, groups=2, activation="silu")
    x = nn.conv2d_transpose(scope / "more", x, 4, stride=3, padding=1, output_padding=2)
    x = nn.average_pool(scope / "average", x, kernel=3, stride=2, padding="same")
    x = nn.max_pool(scope / "max", nn.dropout(scope / "drop", x))
    steps = nn.reshape(scope / "steps", x, (4, None))
    steps = nn.time_distributed(
        scope / "each", steps, lambda s, v: nn.dense(s, v, 3, activation="softplus")
    )
    parts = [nn.global_max_pool(scope / "top", x), covey.flatten(steps), covey.variance(x, (1, 2))]
    return nn.dense(scope / "out", covey.concat(parts, 1), 3, activation="leaky_relu")


@pytest.mark.parametrize(
    "transforms",
    [
        [],
        [data.RandomFlip(), data.Normalize([0.1, 0.2, 0.3], [0.3, 0.2, 0.1])],
        [data.Standardize()],
    ],
)
@pytest.mark.parametrize("network", [every_layer, lambda s, x: models.resnet20(s, x, classes=3)])
def test_an_exported_classifier_takes_pixels_and_gives_probabilities(network, transforms, tmp_path):
    x = RANDOM.integers(256, size=(12, 11, 9, 3), dtype=np.uint8)
    source = data.transform(data.from_arrays(x, np.arange(12) % 3), transforms)
    model = covey.fit([covey.Trial(network, batch_size=4)], source, progress=False).model()
    path = exported(model, tmp_path)
    assert np.abs(run_runtime(path, x) - model.predict(x)).max() < 1e-4
    assert np.abs(run(models.Onnx(path), x) - model.predict(x)).max() < 1e-4


def test_an_exported_regression_takes_and_gives_numbers_in_their_own_units(tmp_path):
    size = RANDOM.normal(100, 20, 50)
    size[3] = np.nan
    table = pd.DataFrame({"size": size, "kind": ["a", "b"] * 25, "price": RANDOM.normal(9, 3, 50)})
    table.to_csv(tmp_path / "table.csv", index=False)
    trial = covey.Trial(lambda scope, x: nn.dense(scope / "out", x, 1))
    source = data.open(tmp_path / "table.csv", target="price")
    model = covey.fit([trial], source, progress=False).model()
    path = exported(model, tmp_path)
    metadata = {each.key: json.loads(each.value) for each in onnx.load(path).metadata_props}
    assert metadata == {"columns": ["size", "kind=a", "kind=b", "kind=*"]}
    x = np.float32([size, table.kind == "a", table.kind == "b", np.zeros(50)]).T
    assert np.abs(run_runtime(path, x) - model.predict(table)).max() < 1e-4


def test_ops_without_a_counterpart_are_named(tmp_path):
    def noisy(scope, x):
        return nn.dense(scope / "out", x + covey.random_uniform_like(scope, x), 2)

    model = covey.fit([covey.Trial(noisy)], (np.eye(2), [0, 1]), progress=False).model()
    with pytest.raises(covey.ArgumentError, match="cannot be written as ONNX: random_uniform"):
        models.write_onnx(tmp_path / "model.onnx", model)
    assert not list(tmp_path.iterdir())
