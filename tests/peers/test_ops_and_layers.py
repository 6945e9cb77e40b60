"""The values and gradients of every op, layer and loss, against PyTorch's."""

import inspect
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812 - as all PyTorch code has it.
from torchvision.ops import sigmoid_focal_loss

import covey as cv
from covey import nn


def compare(ours, theirs, shapes, positive=False):
    """Feeds both the same random inputs, and compares outputs and the gradients of a random sum.

    `ours(scope, *inputs)` may declare variables, which `theirs` gets after its inputs, in doubles.
    """
    random = np.random.default_rng(0)
    graph = cv.Graph()
    inputs = [graph.input(str(i), "f32", shape) for i, shape in enumerate(shapes)]
    output = ours(graph.scope("layer").training(), *inputs)
    session, variables = cv.Session(graph), graph.scope().parameters()
    low = 0.2 if positive else -1.5
    arrays = [random.uniform(low, 1.5, each.shape).astype("f4") for each in inputs + variables]
    for variable, array in zip(variables, arrays[len(inputs) :], strict=True):
        session.set(variable, array)
    fed = dict(zip(inputs, arrays, strict=False))

    tensors = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]
    expected = theirs(*tensors)
    results, expected_results = [output], [expected.detach()]
    if output.dtype == cv.DType.f32:
        weights = random.normal(size=output.shape)
        results += cv.gradients(cv.sum(output * weights), inputs + variables)
        total = (expected * torch.tensor(weights)).sum() + sum(0 * each.sum() for each in tensors)
        expected_results += torch.autograd.grad(total, tensors)
    for found, wanted in zip(session.run(results, fed), expected_results, strict=True):
        assert found.shape == wanted.shape
        scale = max(1, wanted.double().abs().max().item())
        np.testing.assert_allclose(found.astype("f8"), wanted.double(), rtol=0, atol=3e-6 * scale)


def channels_first(function):
    return lambda x, *rest: function(x.permute(0, 3, 1, 2), *rest).permute(0, 2, 3, 1)


def conv(pad=(0, 0, 0, 0), **options):
    return channels_first(
        lambda x, w, b=None: F.conv2d(F.pad(x, pad), w.permute(3, 2, 0, 1), b, **options)
    )


def conv_transpose(groups=1, **options):
    def function(x, w, b=None):
        grouped = torch.cat(w.chunk(groups, 3), 2).permute(2, 3, 0, 1)
        return F.conv_transpose2d(x, grouped, b, groups=groups, **options)

    return channels_first(function)


def lengths_of(real):
    return (real.any(2) * torch.arange(1, real.shape[1] + 1)).amax(1)


STEPS = [(40, 5, 2)]
MATRIX, PAIR, CUBE, IMAGES = [(7, 19)], [(5, 1, 19), (3, 1)], [(3, 5, 7)], [(3, 9, 11, 4)]
LABELS = np.array([3, 0, 18, 3, 7, 7, 1])
WEIGHTS = np.linspace(0.5, 2, 19)
SAME_NAME = {
    torch: "negative square abs floor exp expm1 sin cos erf relu sigmoid tanh",
    F: "leaky_relu elu gelu silu softplus",
}

# name[:variant]: (Covey's, PyTorch's, the inputs' shapes, whether they must be positive)
OPS = {
    **{n: (getattr(cv, n), getattr(m, n), MATRIX) for m in SAME_NAME for n in SAME_NAME[m].split()},
    **{n: (getattr(cv, n), getattr(torch, n), MATRIX, True) for n in ("sqrt", "log", "log1p")},
    **{n: (getattr(cv, n), getattr(torch, n), PAIR, True) for n in ("divide", "pow")},
    **{n: (getattr(cv, n), getattr(torch, n), PAIR) for n in ("add", "subtract", "multiply")},
    **{
        n: (
            lambda a, b, n=n: getattr(cv, n)(cv.relu(a), cv.relu(b)),
            lambda a, b, t=t: getattr(torch, t)(a.relu(), b.relu()),
            PAIR,
        )
        for n, t in [
            *(
                (n, n)
                for n in (
                    "minimum",
                    "maximum",
                    "not_equal",
                    "less",
                    "less_equal",
                    "greater",
                    "greater_equal",
                )
            ),
            ("equal", "eq"),
        ]
    },
    **{
        n: (
            lambda a, b, n=n: getattr(cv, n)(a > 0, b > 0),
            lambda a, b, n=n: getattr(torch, n)(a > 0, b > 0),
            PAIR,
        )
        for n in ("logical_and", "logical_or")
    },
    **{
        f"{n}:{axes}": (
            lambda x, n=n, axes=axes: getattr(cv, n)(cv.relu(x), axes),
            lambda x, t=t, axes=axes: t(x.relu(), axes),
            CUBE,
        )
        for n, t in [
            ("sum", torch.sum),
            ("mean", torch.mean),
            ("max", torch.amax),
            ("min", torch.amin),
            ("variance", lambda x, axes: x.var(axes, correction=0)),
        ]
        for axes in (1, (0, 2))
    },
    **{
        f"{n}:{axis}": (
            lambda x, n=n, axis=axis: getattr(cv, n)(x, axis),
            lambda x, n=n, axis=axis: getattr(torch, n)(x, axis),
            CUBE,
        )
        for n in ("softmax", "log_softmax", "argmax", "argmin")
        for axis in (0, -1)
    },
    "logical_not": (lambda x: cv.logical_not(x > 0), lambda x: x <= 0, MATRIX),
    "clip": (lambda x: cv.clip(x, -1, 0.5), lambda x: x.clamp(-1, 0.5), MATRIX),
    "select": (
        lambda a, b: cv.select(a > b, a, b * 2),
        lambda a, b: torch.where(a > b, a, b * 2),
        PAIR,
    ),
    "cast": (lambda x: cv.cast(x * 9, "i32"), lambda x: (x * 9).int(), MATRIX),
    "stop_gradient": (lambda x: x * cv.stop_gradient(x), lambda x: x * x.detach(), MATRIX),
    "element_count": (lambda x: x / cv.element_count(x, [0, 2]), lambda x: x / 21, CUBE),
    "matmul": (cv.matmul, torch.matmul, [(2, 1, 7, 33), (3, 33, 19)]),
    "matmul:transposed": (
        lambda a, b: cv.matmul(a, b, transpose_a=True, transpose_b=True),
        lambda a, b: a.T @ b.T,
        [(33, 7), (70, 33)],
    ),
    "reshape": (lambda x: cv.reshape(x, (-1, 3)), lambda x: x.reshape(-1, 3), CUBE),
    "flatten": (cv.flatten, lambda x: x.flatten(1), CUBE),
    "expand_dims": (lambda x: cv.expand_dims(x, -2), lambda x: x.unsqueeze(-2), CUBE),
    "squeeze": (lambda x: cv.squeeze(x, 1), lambda x: x.squeeze(1), PAIR[:1]),
    "broadcast_to": (
        lambda x: cv.broadcast_to(x, (2, 3, 4)),
        lambda x: x.expand(2, 3, 4),
        PAIR[1:],
    ),
    "transpose": (lambda x: cv.transpose(x, (2, 0, 1)), lambda x: x.permute(2, 0, 1), CUBE),
    "slice": (lambda x: cv.slice(x, 1, -15, -2, 4), lambda x: x[:, -15:-2:4], MATRIX),
    "concat": (lambda *v: cv.concat(v, 1), lambda *v: torch.cat(v, 1), [(3, 2), (3, 17)]),
    "pad": (
        lambda x: cv.pad(x, [(1, 0), (2, 3)], 5),
        lambda x: F.pad(x, (2, 3, 1, 0), value=5),
        MATRIX,
    ),
    "gather": (lambda x: cv.gather(x, x.graph.constant(LABELS), 1), lambda x: x[:, LABELS], MATRIX),
    "one_hot": (
        lambda x: x * cv.one_hot(x.graph.constant(LABELS), 19),
        lambda x: x * F.one_hot(torch.tensor(LABELS), 19),
        MATRIX,
    ),
    "floor_divide": (cv.floor_divide, lambda a, b: (a // b).detach(), PAIR),
    "remainder": (cv.remainder, torch.remainder, PAIR),
    "where": (lambda a, b: cv.where(a > b, a, b * b), lambda a, b: a.where(a > b, b * b), PAIR),
    "swapaxes": (lambda x: cv.swapaxes(x, 0, 2), lambda x: x.swapaxes(0, 2), CUBE),
    "slice:subscripts": (
        lambda x: x[[2, 0, 2], ::-2, None, [1, 6, 1]],
        lambda x: x.flip(1)[[2, 0, 2], ::2, None, [1, 6, 1]],
        CUBE,
    ),
    "stack": (lambda *v: cv.stack(v, 1), lambda *v: torch.stack(v, 1), CUBE * 2),
    "split": (lambda x: cv.split(x, [2, 6], 2)[1], lambda x: x.tensor_split([2, 6], 2)[1], CUBE),
    "tile": (lambda x: cv.tile(x, (2, 3)), lambda x: x.tile(2, 3), CUBE),
    "flip": (lambda x: cv.flip(x, (0, 2)), lambda x: x.flip(0, 2), CUBE),
    "arange": (
        lambda x: x * cv.arange(20, 0, -3, dtype="f32", like=x),
        lambda x: x * torch.arange(20, 0, -3),
        CUBE,
    ),
    "cumsum": (lambda x: cv.cumsum(x, 1), lambda x: x.cumsum(1), CUBE),
    "sort": (lambda x: cv.sort(x, 1, descending=True), lambda x: x.sort(1, True)[0], CUBE),
    "argsort": (cv.argsort, torch.argsort, MATRIX),
    "top_k": (lambda x: cv.top_k(x, 2, 1)[0], lambda x: x.topk(2, 1)[0], CUBE),
    "top_k:indices": (lambda x: cv.top_k(x, 4)[1], lambda x: x.topk(4)[1], MATRIX),
    "take_along_axis": (
        lambda x: cv.take_along_axis(x, LABELS[None], 1),
        lambda x: x.take_along_dim(torch.tensor(LABELS[None]), 1),
        MATRIX,
    ),
    "logsumexp": (lambda x: cv.logsumexp(x, (0, 2)), lambda x: x.logsumexp((0, 2)), CUBE),
    "einsum": (
        partial(cv.einsum, "bqhd,bkhd,kk->hbq"),
        partial(torch.einsum, "bqhd,bkhd,kk->hbq"),
        [(2, 3, 4, 5), (2, 6, 4, 5), (6, 6)],
    ),
    **{
        f"resize:{method} {size} {corners}": (
            partial(cv.resize, size=size, interpolation=method, align_corners=bool(corners)),
            channels_first(partial(F.interpolate, size=size, mode=method, align_corners=corners)),
            IMAGES,
        )
        for method in cv.Interpolation.__members__
        for size in [(20, 4), (1, 22)]
        for corners in ([None] if method == "nearest" else [False, True])
    },
    "watch": (lambda x: cv.watch(x * x, len), torch.square, MATRIX),
    "show": (cv.show, torch.clone, MATRIX),
    # Rows end at their last step that has a positive number, and some have none.
    "sequence_length": (
        lambda x: cv.sequence_length(cv.relu(x - 1)),
        lambda x: lengths_of(x > 1),
        STEPS,
    ),
    "sequence_mask": (
        lambda x: cv.sequence_mask(cv.sequence_length(cv.relu(x - 1)), x),
        lambda x: torch.arange(5) < lengths_of(x > 1)[:, None],
        STEPS,
    ),
    "conv2d": (cv.conv2d, conv(padding="same"), [*IMAGES, (3, 5, 4, 17)]),
    "conv2d_transpose": (
        lambda x, w: cv.conv2d_transpose(x, w, stride=2),
        conv_transpose(stride=2, padding=1),
        [*IMAGES, (4, 4, 4, 3)],
    ),
    # Rounding makes ties, and the second input shows which of them gets the gradient.
    "max_pool": (
        lambda x, y: cv.max_pool(cv.floor(x) + (y - cv.stop_gradient(y))),
        lambda x, y: channels_first(F.max_pool2d)(x.floor() + (y - y.detach()), 2),
        IMAGES * 2,
    ),
    "average_pool": (
        lambda x: cv.average_pool(x, (2, 3)),
        channels_first(lambda x: F.avg_pool2d(x, (2, 3))),
        IMAGES,
    ),
}

LOSSES = {
    "cross_entropy": (
        lambda x: nn.cross_entropy(
            x, x.graph.constant(LABELS), label_smoothing=0.1, class_weights=WEIGHTS
        ),
        lambda x: F.cross_entropy(
            x, torch.tensor(LABELS), torch.tensor(WEIGHTS), label_smoothing=0.1
        ),
        MATRIX,
    ),
    "cross_entropy:soft": (
        lambda x, t: nn.cross_entropy(x, cv.softmax(t), class_weights=WEIGHTS),
        lambda x, t: F.cross_entropy(x, t.softmax(-1), torch.tensor(WEIGHTS)),
        MATRIX * 2,
    ),
    "binary_cross_entropy": (
        lambda x, t: nn.binary_cross_entropy(x, cv.sigmoid(t), class_weights=[1, 3]),
        lambda x, t: F.binary_cross_entropy_with_logits(
            x, t.sigmoid(), pos_weight=torch.tensor(3.0)
        ),
        MATRIX * 2,
    ),
    "huber_loss": (partial(nn.huber_loss, delta=0.7), partial(F.huber_loss, delta=0.7), MATRIX * 2),
    "focal_loss": (
        lambda x: nn.focal_loss(x, x.graph.constant(LABELS), gamma=0.5, class_weights=WEIGHTS),
        lambda x: F.nll_loss(
            (1 - x.softmax(1)) ** 0.5 * x.log_softmax(1),
            torch.tensor(LABELS),
            torch.tensor(WEIGHTS),
        ),
        MATRIX,
    ),
    "binary_focal_loss": (
        lambda x, t: nn.binary_focal_loss(x, cv.sigmoid(t), class_weights=[0.75, 0.25]),
        lambda x, t: sigmoid_focal_loss(x, t.sigmoid(), reduction="mean"),
        MATRIX * 2,
    ),
    "sample_losses:classes": (
        lambda x: nn.sample_losses(nn.CrossEntropy(0.1, WEIGHTS), x, x.graph.constant(LABELS)),
        lambda x: F.cross_entropy(
            x, torch.tensor(LABELS), torch.tensor(WEIGHTS), reduction="none", label_smoothing=0.1
        ),
        MATRIX,
    ),
    "sample_losses:numbers": (
        partial(nn.sample_losses, nn.SquaredError()),
        lambda x, t: F.mse_loss(x, t, reduction="none").mean((1, 2)),
        CUBE * 2,
    ),
    "sample_losses:steps": (
        lambda x, t: nn.sample_losses(
            nn.SequenceCrossEntropy(), x, t.softmax(), x.graph.constant([5, 2, 1])
        ),
        lambda x, t: torch.stack(
            [F.cross_entropy(x[i, :n], t[i, :n].softmax(1)) for i, n in enumerate([5, 2, 1])]
        ),
        CUBE * 2,
    ),
    "squared_error": (nn.squared_error, F.mse_loss, MATRIX * 2),
    "absolute_error": (nn.absolute_error, F.l1_loss, MATRIX * 2),
    "quantile_loss": (
        lambda x, t: nn.quantile_loss(x, t, quantiles=[0.2, 0.7]),
        lambda x, t: torch.maximum(
            (t - x) * torch.tensor([0.2, 0.7]), (x - t) * torch.tensor([0.8, 0.3])
        ).mean(),
        [(9, 2), (9, 1)],
    ),
}


def noise_of(layer, x):
    """What a random layer makes of ones in its first run, which PyTorch cannot draw for itself."""
    graph = cv.Graph()
    output = layer(graph.scope("layer").training(), graph.constant(np.ones(x.shape)))
    return torch.tensor(cv.Session(graph).run(output))


def layer(function, *arguments, **options):
    return lambda scope, x: function(scope, x, *arguments, **options)


def embedded(scope, x):
    return x + nn.embedding(scope, x.graph.constant(LABELS), size=19, units=5)


def with_positions(x):
    _, steps, features = x.shape
    angles = torch.arange(steps)[:, None] / 10000 ** (torch.arange(0, features, 2) / features)
    return x * features**0.5 + torch.stack([angles.sin(), angles.cos()], 2).flatten(1)


# test_sequences.py compares these, on rows of several lengths.
SEQUENCE_LAYERS = {
    "attention",
    "transformer",
    "conv1d",
    "masked_average_pool",
    "masked_max_pool",
    "sequence_cross_entropy",
}
LAYERS = {
    **{
        f"activation:{name}": (layer(nn.activation, name), getattr(F, name), MATRIX)
        for name in cv.Activation.__members__
        if name != "none"
    },
    "dense": (
        layer(nn.dense, 21, activation="tanh"),
        lambda x, w, b: F.linear(x, w.T, b).tanh(),
        CUBE,
    ),
    "conv2d:same": (layer(nn.conv2d, 5, (2, 4), stride=2), conv((1, 2, 0, 1), stride=2), IMAGES),
    "conv2d:valid": (
        layer(nn.conv2d, 6, dilation=(2, 3), groups=2, padding="valid", bias=False),
        conv(dilation=(2, 3), groups=2),
        IMAGES,
    ),
    "conv2d:explicit": (
        layer(nn.conv2d, 4, groups=4, stride=(1, 3), padding=(2, 1)),
        conv(groups=4, stride=(1, 3), padding=(2, 1)),
        IMAGES,
    ),
    "conv2d_transpose": (
        layer(
            nn.conv2d_transpose, 6, stride=3, padding=1, dilation=2, groups=2, output_padding=(2, 0)
        ),
        conv_transpose(2, stride=3, padding=1, dilation=2, output_padding=(2, 0)),
        IMAGES,
    ),
    "max_pool": (
        layer(nn.max_pool, 3, stride=2, padding=1),
        channels_first(lambda x: F.max_pool2d(x, 3, 2, 1)),
        IMAGES,
    ),
    "average_pool": (
        layer(nn.average_pool, 3, stride=2, padding="same"),
        channels_first(lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)),
        IMAGES,
    ),
    "global_max_pool": (nn.global_max_pool, lambda x: x.amax((1, 2)), IMAGES),
    "global_average_pool": (nn.global_average_pool, lambda x: x.mean((1, 2)), IMAGES),
    "flatten": (nn.flatten, lambda x: x.flatten(1), IMAGES),
    "reshape": (layer(nn.reshape, (7, -1)), lambda x: x.reshape(3, 7, -1), CUBE),
    "batch_norm:images": (
        nn.batch_norm,
        channels_first(lambda x, g, b: F.batch_norm(x, None, None, g, b, True)),
        IMAGES,
    ),
    "batch_norm:rows": (
        layer(nn.batch_norm, epsilon=0.1),
        lambda x, g, b: F.batch_norm(x, None, None, g, b, True, eps=0.1),
        MATRIX,
    ),
    "dropout": (
        layer(nn.dropout, 0.3),
        lambda x: x * (noise_of(layer(nn.dropout, 0.3), x) > 0) / 0.7,
        MATRIX,
    ),
    "gaussian_noise": (nn.gaussian_noise, lambda x: x + noise_of(nn.gaussian_noise, x) - 1, MATRIX),
    "batch_norm:gradient": (
        lambda s, x: cv.gradients(cv.sum(cv.sin(nn.batch_norm(s, x, epsilon=0.1))), [x])[0],
        lambda x, g, b: torch.autograd.grad(
            F.batch_norm(x, None, None, g, b, True, eps=0.1).sin().sum(), x, create_graph=True
        )[0],
        MATRIX,
    ),
    "time_distributed": (
        layer(nn.time_distributed, layer(nn.conv2d, 3)),
        lambda x, w, b: torch.stack([conv(padding=1)(step, w, b) for step in x.unbind(1)], 1),
        [(2, 3, 5, 6, 4)],
    ),
    "layer": (
        lambda s, x: nn.layer(s, "scaled", lambda: x * s.variable("scale", (19,), nn.ones())),
        lambda x, scale: x * scale,
        MATRIX,
    ),
    "dense:shared": (
        lambda s, x: nn.dense(
            s / "b", nn.dense(s, x, 5), weight=cv.transpose(s.variables()[0]), bias=False
        ),
        lambda x, w, b: (x @ w + b) @ w.T,
        MATRIX,
    ),
    "feature_scale": (nn.feature_scale, lambda x, scale: x * scale, MATRIX),
    "layer_norm": (nn.layer_norm, lambda x, g, b: F.layer_norm(x, (7,), g, b), CUBE),
    "group_norm": (
        layer(nn.group_norm, 2, activation="silu"),
        channels_first(lambda x, g, b: F.silu(F.group_norm(x, 2, g, b))),
        IMAGES,
    ),
    "group_norm:rows": (
        layer(nn.group_norm, 3),
        lambda x, g, b: F.group_norm(x, 3, g, b),
        [(5, 18)],
    ),
    "instance_norm": (
        nn.instance_norm,
        channels_first(lambda x, g, b: F.instance_norm(x, weight=g, bias=b)),
        IMAGES,
    ),
    "rms_norm": (nn.rms_norm, lambda x, g: F.rms_norm(x, (7,), g, 1e-6), CUBE),
    "upsample": (nn.upsample, channels_first(torch.nn.Upsample(scale_factor=2)), IMAGES),
    "upsample:like": (
        lambda s, x, like: nn.upsample(s, x, interpolation="bilinear", like=like),
        lambda x, _: channels_first(torch.nn.Upsample((19, 23), mode="bilinear"))(x),
        [*IMAGES, (1, 19, 23, 1)],
    ),
    "embedding": (embedded, lambda x, w: x + F.embedding(torch.tensor(LABELS), w), [(7, 5)]),
    "tied_dense": (
        lambda s, x: nn.tied_dense(s / "out", embedded(s / "in", x), s / "in"),
        lambda x, w, b: F.linear(x + F.embedding(torch.tensor(LABELS), w), w, b),
        [(7, 5)],
    ),
    "positional_encoding": (nn.positional_encoding, with_positions, [(3, 9, 6)]),
    "conv1d_lengths": (
        lambda _, x: nn.conv1d_lengths(
            x.graph.constant(LABELS + 5), kernel=3, stride=2, padding="valid", dilation=2
        ),
        lambda _: torch.tensor(
            [
                F.conv1d(torch.ones(1, length), torch.ones(1, 1, 3), stride=2, dilation=2).numel()
                for length in LABELS + 5
            ]
        ),
        MATRIX,
    ),
    "residual": (
        layer(nn.residual, layer(nn.dense, 19), activation="relu"),
        lambda x, w, b: (x + x @ w + b).relu(),
        MATRIX,
    ),
}


@pytest.mark.parametrize("name", OPS | LOSSES)
def test_an_op_or_a_loss_matches(name):
    ours, *rest = (OPS | LOSSES)[name]
    compare(lambda _, *inputs: ours(*inputs), *rest)


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_matches(name):
    compare(*LAYERS[name])


def functions_of(module, signature):
    members = inspect.getmembers(module, lambda each: callable(each) and not inspect.isclass(each))
    return {name for name, function in members if signature in (function.__doc__ or "")}


def test_no_op_layer_or_loss_is_left_out():
    def names(cases):
        return {name.split(":")[0] for name in cases}

    random = {f"random_{kind}{like}" for kind in ("uniform", "normal") for like in ("", "_like")}
    assert (
        functions_of(cv, ") -> covey.Value\n") | {"arange", "split", "top_k"} == names(OPS) | random
    )
    # It takes a table's field, so test_table_models.py has it.
    elsewhere = SEQUENCE_LAYERS | {"embed_categories"}
    assert functions_of(nn, ") -> covey.Value\n") == names(LAYERS | LOSSES) | elsewhere
