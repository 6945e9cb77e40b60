"""What the tests of whole networks share."""

import numpy as np
import onnxruntime
import torch

import covey


def run(model, x):
    """The output of a model function, for a batch whose size the graph leaves open."""
    graph = covey.Graph()
    images = graph.input("x", x.dtype, (None, *x.shape[1:]))
    output = model(graph.scope("net"), images)
    return covey.Session(graph).run(output, {images: x})


def run_torch(network, x):
    """With channels last going in."""
    with torch.no_grad():
        return network.eval()(torch.from_numpy(x).permute(0, 3, 1, 2).contiguous()).numpy()


def as_if_trained(network, side):
    """Random weights under which values neither die out nor grow, and no two tensors are equal."""
    torch.manual_seed(0)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, 0.2, 0.6)
            layer.momentum = None
        if getattr(layer, "bias", None) is not None:
            torch.nn.init.uniform_(layer.bias, -0.2, 0.2)
    if any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules()):
        with torch.no_grad():
            network.train()(torch.rand(4, 3, side, side))
    return network.eval()


def pixels(count, side):
    return np.random.default_rng(0).random((count, side, side, 3), np.float32)


class ReadBack:
    """A session of ONNX Runtime for one of Covey's exports, which Covey must read back alike."""

    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)
        self.network = covey.models.Onnx(path)

    def __getattr__(self, name):
        return getattr(self.session, name)

    def run(self, names, arrays):
        graph = covey.Graph()
        inputs = {
            name: graph.input(name, x.dtype, (None, *x.shape[1:])) for name, x in arrays.items()
        }
        output = self.network(graph.scope(), inputs)[self.network.outputs[0]]
        expected = self.session.run(names, arrays)
        found = output.eval({inputs[name]: x for name, x in arrays.items()})
        np.testing.assert_allclose(found, expected[0], rtol=1e-4, atol=1e-4)
        return expected
