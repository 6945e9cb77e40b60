"""Files that could be read wrongly without any error, and Covey's own exports read back."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import numpy_helper, parser

import covey
from covey import models, nn
from networks import run
from support import BUILD
from support import run as run_program

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)


def written(folder, signature, body, **initializers):
    model = parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 20]> g {signature} {{ {body} }}'
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(x, name) for name, x in initializers.items()
    )
    onnx.save(model, folder / "net.onnx")
    return folder / "net.onnx"


def runtime(path, x):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def imported(path, x):
    return run(models.Onnx(path), x.astype("i4") if x.dtype.kind == "i" else x)


MIXING = {
    "a product over the batch": "t = Transpose(x) y = MatMul(t, x)",
    "a product of all pairs": "t = Transpose(x) y = MatMul(x, t)",
    "a weight for each sample": "y = MatMul(square, x)",
    "the same as a Gemm": "y = Gemm<transA = 1>(x, x)",
    "the same as an Einsum": 'y = Einsum<equation = "ab,bc->ac">(square, x)',
    "a constant for each sample": "y = Add(x, rows)",
    "a running sum": "y = CumSum(x, zero)",
    "a reshape that cuts samples": "y = Reshape(x, turned)",
    "a reshape of a transpose": "t = Transpose(x) r = Reshape(t, same) y = Add(r, x)",
    "the other sample": "y = Gather(x, others)",
}


@pytest.mark.parametrize("name", MIXING)
def test_a_fixed_batch_whose_samples_meet_is_refused_with_the_file_and_the_node(name, tmp_path):
    constants = {
        "square": np.float32([[1, 2], [3, 4]]),
        "rows": np.float32([[1], [2]]),
        "zero": np.array(0),
        "turned": np.array([3, 2]),
        "same": np.array([2, 3]),
        "others": np.array([[1], [0]]),
    }
    path = written(tmp_path, "(float[2, 3] x) => (y)", MIXING[name], **constants)
    with pytest.raises(covey.DataError, match=r'net\.onnx: \w+ "[yr]": it works along the batch'):
        imported(path, np.ones((4, 3), "f4"))


LARGE = np.array([2**24 + 1, -(2**24) - 1, 2**31 - 1, -(2**31), 123456789, 300, -129, 0])
EXACT = {
    "quotients": "y = Div(x, three)",
    "remainders": "y = Mod(x, three)",
    "sums": "h = Div(x, three) y = Add(h, h)",
    "powers": "r = Mod(x, many) y = Pow(r, three)",
    "bounds beyond 32 bits": 'y = Clip(x, "", huge)',
    "large constants that cancel": "t = Mul(huge, three) q = Div(t, huge) y = Div(x, q)",
    **{f"a cast to type {to}": f"n = Cast<to = {to}>(x) y = Cast<to = 7>(n)" for to in range(2, 7)},
    "bytes that wrap": "n = Cast<to = 3>(x) s = Mul(n, n) y = Cast<to = 7>(s)",
    "i32 that wraps": "n = Cast<to = 6>(x) s = Mul(n, n) y = Cast<to = 7>(s)",
}
NUMBERS = {"three": np.array(3), "many": np.array(1200), "huge": np.array(2**40)}


@pytest.mark.parametrize("name", EXACT)
def test_large_integers_come_out_exactly(name, tmp_path):
    path = written(tmp_path, "(int64[N] x) => (int64[N] y)", EXACT[name], **NUMBERS)
    np.testing.assert_array_equal(imported(path, LARGE), runtime(path, LARGE))


@pytest.mark.parametrize(
    "body",
    [
        "y = Add(x, huge)",
        "y = Max(x, huge)",
        "y = Mul(x, three)",
        "y = Neg(x)",
        "y = Pow(x, three)",
        "a = Cast<to = 13>(x) y = Cast<to = 7>(a)",
        "a = Cast<to = 11>(x) y = Cast<to = 7>(a)",
        "a = Cast<to = 1>(x) y = Cast<to = 7>(a)",
        "a = Max(x, three) y = ReduceSum(a)",
    ],
)
def test_integers_that_32_bits_cannot_hold_are_refused_with_the_file_and_the_node(body, tmp_path):
    path = written(tmp_path, "(int64[N] x) => (y)", body, **NUMBERS)
    with pytest.raises(covey.DataError, match=r'net\.onnx: \w+ "[ya]".* more than the 32 bits'):
        imported(path, LARGE)


@pytest.mark.parametrize(("to", "dtype"), [(10, torch.float16), (16, torch.bfloat16)])
def test_casts_to_16_bits_round_as_they_should(to, dtype, tmp_path):
    bits = RANDOM.integers(0, 2**32, 200_000, np.uint32)
    ties = np.concatenate([bits & 0xFFFFE000 | 0x1000, bits & 0xFFFF0000 | 0x8000])
    x = np.append(np.append(bits, ties).view("f4"), np.float32([np.inf, 65519, 65520, 3.4e38]))
    x = x[~(abs(x) < 1e-30)]
    path = written(tmp_path, "(float[N] x) => (y)", f"h = Cast<to = {to}>(x) y = Cast<to = 1>(h)")
    np.testing.assert_array_equal(imported(path, x), torch.tensor(x).to(dtype).float())


class WithBuffers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.rand(8))
        self.register_buffer("std", torch.rand(8) + 1)
        self.register_buffer("positions", torch.rand(4, 8))
        self.register_buffer("mask", torch.full((4, 4), -torch.inf).triu(1))
        self.register_buffer("low", torch.full((4, 4), -1e4).triu(2))
        self.query = torch.nn.Linear(8, 8)
        self.norms = torch.nn.Sequential(*[torch.nn.LayerNorm(8) for _ in range(3)])

    def forward(self, x):
        x = (x - self.mean) / self.std + self.positions
        scores = self.query(x) @ x.transpose(1, 2)
        return self.norms(((scores + self.mask).softmax(-1) + (scores + self.low).softmax(-1)) @ x)[
            :, -1
        ]


@pytest.mark.parametrize("dynamo", [False, True])
def test_constants_stay_and_layers_that_an_exporter_has_merged_part_again(dynamo, tmp_path):
    original, path = WithBuffers().eval(), tmp_path / "net.onnx"
    torch.onnx.export(original, (torch.zeros(2, 4, 8),), path, dynamo=dynamo, verbose=False)
    network = models.Onnx(path)
    # The new exporter says what was a buffer.
    assert network.doubtful_weights == ([] if dynamo else ["positions"])
    listed = run_program(BUILD / "covey", "inspect", path)
    assert "positions" in listed.split("fixed_weights" if dynamo else "doubtful_weights")[1]

    x = RANDOM.normal(size=(20, 4, 8)).astype("f4")
    trial = covey.Trial(network, freeze=network.doubtful_weights, epochs=2)
    weights = covey.fit([trial], (x, np.arange(20) % 8), progress=False).model().weights()
    for name in ("mean", "std", "positions", "low"):
        np.testing.assert_array_equal(weights.pop(name), getattr(original, name))
    assert sum(each.size for each in weights.values()) == sum(
        map(torch.numel, original.parameters())
    )
    assert len({each.tobytes() for each in weights.values()}) == 8


class OfStockLayers(torch.nn.Module):
    """The new exporter turns scales, zeros and weights of interpolation into initializers."""

    def __init__(self):
        super().__init__()
        self.encoder = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.norm = torch.nn.GroupNorm(2, 4, affine=False)
        self.register_buffer("neighbours", torch.rand(4, 4))
        self.query = torch.nn.Parameter(torch.rand(1, 1, 8))
        self.pool = torch.nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, x):
        x = self.neighbours @ self.norm(self.encoder(x, src_key_padding_mask=x[..., 0] > 9))
        x = torch.nn.functional.interpolate(
            x.transpose(1, 2), scale_factor=2, mode="linear"
        ).transpose(1, 2)
        return self.pool(self.query.expand(len(x), -1, -1), x, x)[0].squeeze(1)


def test_only_what_the_new_exporter_made_of_parameters_is_trained(tmp_path):
    original, path = OfStockLayers().eval(), tmp_path / "net.onnx"
    for weight in original.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    torch.onnx.export(original, (torch.zeros(1, 4, 8),), path, verbose=False)
    x = RANDOM.normal(size=(3, 4, 8)).astype("f4")
    np.testing.assert_allclose(imported(path, x), original(torch.tensor(x)).detach(), atol=1e-5)
    rows = covey.Graph().input("x", "f32", (None, 4, 8))
    models.Onnx(path)(rows.graph.scope(), rows)
    # The query and its projection, with 80 parameters, may be folded into 8.
    trained = sum(each.size for each in rows.graph.scope().parameters())
    assert sum(map(torch.numel, original.parameters())) - trained in {0, 72}


def test_a_size_that_changes_only_for_long_inputs_is_not_taken_for_fixed(tmp_path):
    body = """
        c = Conv<strides = [160], pads = [200, 200]>(x, w) b = Shape<end = 1>(c)
        s = Concat<axis = 0>(b, rest) r = Reshape(c, s) y = ReduceMean<keepdims = 0>(r, last)
    """
    constants = {
        "w": RANDOM.random((4, 1, 400), "f4"),
        "rest": np.array([2, -1]),
        "last": np.array([2]),
    }
    path = written(tmp_path, "(float[N, 1, T] x) => (y)", body, **constants)
    sound = covey.Graph().input("x", "f32", (None, 1, None))
    x = RANDOM.normal(size=(3, 1, 1600)).astype("f4")
    found = models.Onnx(path)(sound.graph.scope(), sound).eval({sound: x})
    np.testing.assert_allclose(found, runtime(path, x), atol=1e-4)


def test_a_layer_that_is_applied_twice_keeps_its_one_bias_of_zeros(tmp_path):
    body = "a = MatMul(x, w) b = Add(a, zeros) c = MatMul(b, w) y = Add(c, zeros)"
    weights = {"w": RANDOM.random((2, 2), "f4"), "zeros": np.zeros(2, "f4")}
    x = covey.Graph().input("x", "f32", (None, 2))
    models.Onnx(written(tmp_path, "(float[N, 2] x) => (y)", body, **weights))(x.graph.scope(), x)
    assert [each.name for each in x.graph.scope().parameters()] == ["w", "zeros"]


def test_images_get_their_channels_first_for_a_file_that_leaves_all_four_sizes_open(tmp_path):
    weight = RANDOM.random((2, 3, 3, 3), "f4")
    path = written(
        tmp_path, "(float[N, C, H, W] x) => (y)", "c = Conv(x, w) y = Flatten(c)", w=weight
    )
    x = RANDOM.random((2, 3, 7, 6), "f4")
    for given in (x, x.transpose(0, 2, 3, 1)):
        np.testing.assert_allclose(imported(path, given), runtime(path, x), 1e-5)


def with_array_ops(scope, x):
    batch, time, _ = x.sizes
    x = (
        nn.rms_norm(scope / "rms", nn.group_norm(scope / "groups", x, 2))
        + covey.arange(time, dtype="f32")[:, None]
    )
    x = covey.concat(
        [covey.broadcast_to(scope.variable("token", (4,), nn.normal()), (batch, 1, 4)), x], 1
    )
    x = covey.einsum("btc,bsc->bts", x, x).softmax() @ x[:, ::-1].cumsum(1) / time
    image = nn.upsample(scope / "up", x.reshape(batch, -1, 2, 2), 3, "bicubic")
    order = x.argsort(1)[:, time // 2]
    parts = [
        covey.top_k(x, 2, 1)[0].reshape(batch, -1),
        covey.logsumexp(image, axis=(1, 2)),
        (x % -0.7 + x // 0.9).mean(1),
        (order % -3 + (order - 2) // 2).astype("f32"),
        (x[:, -1] * 300).astype("u8") / 255,
        x[covey.arange(batch), order[:, 0]],
    ]
    return covey.concat(parts, 1)


def recurrent(scope, x):
    lengths = covey.sequence_length(x)
    x = nn.lstm(scope / "lstm", x, 3, bidirectional=True, all_steps=True, lengths=lengths).output
    x = nn.transformer(
        scope / "block", nn.positional_encoding(scope / "at", x, lengths), heads=2, lengths=lengths
    )
    x = nn.rnn(scope / "rnn", x, 4, activation="relu", all_steps=True, lengths=lengths).output
    pooled = nn.masked_average_pool(
        scope / "mean", nn.conv1d(scope / "conv", x, 2, lengths=lengths), lengths
    )
    return covey.concat(
        [nn.gru(scope / "gru", x, 2, bidirectional=True, lengths=lengths).output, pooled], 1
    )


@pytest.mark.parametrize("network", [with_array_ops, recurrent])
def test_an_export_runs_elsewhere_and_reads_back_for_any_batch_and_length(network, tmp_path):
    x = covey.Graph().input("x", "f32", (None, None, 4))
    output = network(x.graph.scope("first"), x)
    session = covey.Session(x.graph)
    model = covey.Model.from_bytes(covey.Model.from_session(session, output).to_bytes())
    models.write_onnx(tmp_path / "net.onnx", model)
    onnx.checker.check_model(tmp_path / "net.onnx", full_check=True)
    again = models.Onnx(tmp_path / "net.onnx")(x.graph.scope("again"), x)
    assert again.shape == output.shape
    for shape in [(3, 8, 4), (5, 3, 4)]:
        rows = RANDOM.normal(size=shape).astype("f4")
        rows[1, 2:] *= network is not recurrent
        expected, found = session.run([output, again], {x: rows})
        np.testing.assert_allclose(found, expected, atol=1e-4)
        np.testing.assert_allclose(runtime(tmp_path / "net.onnx", rows), expected, atol=1e-4)
