"""Layers on sequences against PyTorch, and their ONNX files in ONNX Runtime."""

import numpy as np
import onnx
import pytest
import torch
from torch.nn import functional
from torch.nn.utils import rnn

import covey
from covey import data, nn
from networks import ReadBack

LENGTHS = np.array([4, 9, 1, 7, 9, 2, 5], np.int32)
PADDING = torch.arange(9) >= torch.from_numpy(LENGTHS)[:, None]


def compare(build, inputs, expected, weights):
    """`weights` has, for each of Covey's variables, what makes it of PyTorch's tensors."""
    graph = covey.Graph()
    values = [graph.input(f"x{i}", "f32", [None, None, x.shape[2]]) for i, x in enumerate(inputs)]
    lengths = graph.input("lengths", "i32", [None])
    outputs = list(build(graph.scope(), *values, lengths))
    factors = [torch.randn(each.shape) for each in expected]
    sum((each * factor).sum() for each, factor in zip(expected, factors, strict=True)).backward()
    loss = sum(
        covey.sum(each * graph.constant(f.numpy()))
        for each, f in zip(outputs, factors, strict=True)
    )
    variables = graph.scope().parameters()
    assert {each.name for each in variables} == set(weights)
    start = {name: get(lambda p: p.detach(), False).numpy().copy() for name, get in weights.items()}
    feed = {value: x.detach().numpy() for value, x in zip(values, inputs, strict=True)}
    found = covey.Session(graph, start_from=start).run(
        outputs + covey.gradients(loss, [*values, *variables]), feed | {lengths: LENGTHS}
    )
    wanted = [
        *expected,
        *(x.grad for x in inputs),
        *(weights[v.name](lambda p: p.grad, True) for v in variables),
    ]
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs.detach().numpy(), rtol=1e-4, atol=3e-5)


def plain(parameter, view=lambda tensor: tensor):
    return lambda take, _: view(take(parameter))


def dense_weights(name, weight, bias, rows=slice(None)):
    return {
        f"{name}/weight": plain(weight, lambda w: w[rows].T),
        f"{name}/bias": plain(bias, lambda b: b[rows]),
    }


def recurrent_weights(peer):
    weights = {}
    for level in range(peer.num_layers):
        for suffix in ("", "_reverse")[: 1 + peer.bidirectional]:
            path = "r/" + (f"layer_{level}/" if level else "") + ("backward/" if suffix else "")
            w, u, own, past = (
                getattr(peer, f"{n}_l{level}{suffix}")
                for n in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )

            def bias(take, is_gradient, own=own, past=past):
                joined = take(own) if is_gradient else take(own) + take(past)
                if peer.mode != "GRU":
                    return joined
                cut = 2 * peer.hidden_size
                return torch.cat([joined[:cut], take(own)[cut:], take(past)[cut:]])

            weights |= {
                path + "weight": plain(w, torch.t),
                path + "recurrent_weight": plain(u, torch.t),
                path + "bias": bias,
            }
    return weights


@pytest.mark.parametrize(
    ("layers", "both", "units"), [(1, False, 5), (2, True, 19), (1, True, 140)]
)
@pytest.mark.parametrize("kind", ["lstm", "gru", "tanh", "relu"])
def test_recurrent_layers_match_packed_sequences(kind, layers, both, units):
    torch.manual_seed(0)
    is_plain = kind in ("tanh", "relu")
    make = torch.nn.RNN if is_plain else getattr(torch.nn, kind.upper())
    peer = make(
        6,
        units,
        layers,
        batch_first=True,
        bidirectional=both,
        **({"nonlinearity": kind} if is_plain else {}),
    )
    x = torch.randn(7, 9, 6, requires_grad=True)
    first = torch.randn(
        7, layers * (1 + both) * (2 if kind == "lstm" else 1), units, requires_grad=True
    )
    parts = first.transpose(0, 1)
    packed = rnn.pack_padded_sequence(x, LENGTHS.tolist(), batch_first=True, enforce_sorted=False)
    steps, last = peer(packed, (parts[::2], parts[1::2]) if kind == "lstm" else parts)
    hidden = last[0] if kind == "lstm" else last
    state = torch.stack(last, 1).flatten(0, 1) if kind == "lstm" else last
    expected = [
        rnn.pad_packed_sequence(steps, batch_first=True)[0],
        state.transpose(0, 1),
        torch.cat(list(hidden[-1 - both :]), 1),
    ]

    def build(scope, x, first, lengths):
        options = {
            "layers": layers,
            "bidirectional": both,
            "lengths": lengths,
            "initial_state": first,
        }
        options |= {"activation": kind} if is_plain else {}
        layer = nn.rnn if is_plain else getattr(nn, kind)
        return *layer(scope / "r", x, units, all_steps=True, **options), layer(
            scope.reusing() / "r", x, units, **options
        ).output

    compare(build, [x, first], expected, recurrent_weights(peer))


def attention_weights(name, peer):
    weights = dense_weights(f"{name}/output", peer.out_proj.weight, peer.out_proj.bias)
    for i, part in enumerate(("query", "key", "value")):
        weights |= dense_weights(
            f"{name}/{part}", peer.in_proj_weight, peer.in_proj_bias, slice(12 * i, 12 * i + 12)
        )
    return weights


def shaken(module):
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return module


def later_steps(causal):
    return torch.ones(9, 9, dtype=torch.bool).triu(1) if causal else None


@pytest.mark.parametrize("causal", [False, True])
def test_attention_matches(causal):
    torch.manual_seed(0)
    peer = shaken(torch.nn.MultiheadAttention(12, 3, batch_first=True))
    x = torch.randn(7, 9, 12, requires_grad=True)
    y = (
        peer(x, x, x, key_padding_mask=PADDING, attn_mask=later_steps(causal))[0]
        * ~PADDING[..., None]
    )
    compare(
        lambda s, x, n: [nn.attention(s / "a", x, 3, causal=causal, lengths=n)],
        [x],
        [y],
        attention_weights("a", peer),
    )


def test_attention_to_a_memory_matches():
    torch.manual_seed(0)
    peer = shaken(torch.nn.MultiheadAttention(12, 4, batch_first=True))
    x, memory = torch.randn(7, 3, 12, requires_grad=True), torch.randn(7, 9, 12, requires_grad=True)
    y = peer(x, memory, memory, key_padding_mask=PADDING)[0]
    compare(
        lambda s, x, m, n: [nn.attention(s / "a", x, 4, memory=m, memory_lengths=n)],
        [x, memory],
        [y],
        attention_weights("a", peer),
    )


@pytest.mark.parametrize("first", [False, True])
def test_a_transformer_block_matches(first):
    torch.manual_seed(0)
    peer = shaken(
        torch.nn.TransformerEncoderLayer(12, 2, 20, 0, "gelu", batch_first=True, norm_first=first)
    )
    x = torch.randn(7, 9, 12, requires_grad=True)
    y = peer(x, later_steps(first), PADDING) * ~PADDING[..., None]
    weights = attention_weights("t/attention", peer.self_attn)
    for name, linear in (("hidden", peer.linear1), ("output", peer.linear2)):
        weights |= dense_weights(f"t/{name}", linear.weight, linear.bias)
    for name, norm in (("attention", peer.norm1), ("dense", peer.norm2)):
        weights |= {
            f"t/{name}_norm/gamma": plain(norm.weight),
            f"t/{name}_norm/beta": plain(norm.bias),
        }
    compare(
        lambda s, x, n: [
            nn.transformer(s / "t", x, 2, 20, causal=first, norm_first=first, lengths=n)
        ],
        [x],
        [y],
        weights,
    )


@pytest.mark.parametrize(
    ("padding", "widths"), [("same", (2, 2)), ("causal", (4, 0)), ("valid", (0, 0))]
)
def test_conv1d_matches_on_each_row_alone(padding, widths):
    torch.manual_seed(0)
    peer = torch.nn.Conv1d(6, 4, 3, stride=2, dilation=2, groups=2)
    x = torch.randn(7, 9, 6, requires_grad=True)
    rows = [functional.pad(row[:length].T, widths) for row, length in zip(x, LENGTHS, strict=True)]
    y = rnn.pad_sequence(
        [peer(row).T if row.shape[1] >= 5 else torch.zeros(0, 4) for row in rows], batch_first=True
    )
    weights = {
        "c/weight": plain(peer.weight, lambda w: w.permute(2, 1, 0)),
        "c/bias": plain(peer.bias),
    }
    options = {"stride": 2, "dilation": 2, "groups": 2, "padding": padding}
    compare(lambda s, x, n: [nn.conv1d(s / "c", x, 4, lengths=n, **options)], [x], [y], weights)


def test_masked_pooling_and_the_sequence_loss_match():
    torch.manual_seed(0)
    x = torch.randn(7, 9, 3, requires_grad=True)
    labels = torch.randint(3, (7, 9)).masked_fill(PADDING, -100)
    rows = [row[:length] for row, length in zip(x, LENGTHS, strict=True)]
    loss = functional.cross_entropy(
        x.transpose(1, 2), labels, torch.tensor([1.0, 2, 5]), label_smoothing=0.1
    )

    def build(scope, x, lengths):
        targets = scope.graph.constant(labels.numpy())
        yield nn.masked_average_pool(scope / "mean", x, lengths)
        yield nn.masked_max_pool(scope / "max", x, lengths)
        yield nn.sequence_cross_entropy(
            x, targets, lengths, label_smoothing=0.1, class_weights=[1, 2, 5]
        )

    compare(
        build,
        [x],
        [torch.stack([r.mean(0) for r in rows]), torch.stack([r.amax(0) for r in rows]), loss],
        {},
    )


def exported(model, tmp_path):
    covey.models.write_onnx(tmp_path / "m.onnx", model)
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    return ReadBack(tmp_path / "m.onnx")


def carried(scope, x, lengths):
    state = nn.lstm(scope / "first", covey.slice(x, 1, 0, 1), 5).state
    return nn.lstm(scope / "second", x, 5, lengths=lengths, initial_state=state).output


ENCODERS = {
    "lstm": lambda s, x, n: nn.lstm(s, x, 5, layers=2, bidirectional=True, lengths=n).output,
    "gru": lambda s, x, n: nn.gru(s, x, 5, bidirectional=True, all_steps=True, lengths=n).output,
    "rnn": lambda s, x, n: nn.rnn(s, x, 5, activation="relu", lengths=n).output,
    "carried": carried,
    "conv1d": lambda s, x, n: nn.masked_max_pool(
        s / "p", nn.conv1d(s / "c", x, 5, padding="causal", lengths=n), n
    ),
    "transformer": lambda s, x, n: nn.transformer(
        s / "t", nn.positional_encoding(s / "p", x), 2, causal=True, lengths=n
    ),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_text_models_export_for_any_length(name, tmp_path):
    def network(scope, ids):
        lengths = covey.sequence_length(ids)
        x = ENCODERS[name](scope / "encoder", nn.embedding(scope / "embed", ids, 9, 8), lengths)
        x = nn.masked_average_pool(scope / "pool", x, lengths) if len(x.shape) == 3 else x
        return nn.dense(scope / "out", covey.concat([x, scope.field("features")], 1), 2)

    columns = {"note": ["a b c", "", "d e", "b"], "size": [10, 30, 20, 50], "kind": list("xyxy")}
    trial = covey.Trial(network, optimizer=nn.Adam(0.05), epochs=5)
    model = covey.fit(
        [trial], data.from_columns(columns, target="kind", text="note"), progress=False
    ).model()
    session, vocabulary = exported(model, tmp_path), model.vocabulary()
    for notes in (["a", "c"], ["e d c b a z a b c d e", ""]):
        ids = covey.text.pad_sequences([vocabulary.encode(note.split()) for note in notes])
        (found,) = session.run(None, {"x": ids, "features": np.float32([[15], [40]])})
        np.testing.assert_allclose(
            found, model.predict({"note": notes, "size": [15, 40]})["y"], atol=1e-5
        )


def test_a_forecaster_exports_and_takes_raw_windows(tmp_path):
    columns = {"heat": np.cos(np.arange(40)) * 9, "sales": 50 + np.sin(np.arange(40)) * 20}
    source = data.from_columns(columns, target="sales", window=data.Window(4, 2))
    trial = covey.Trial(lambda s, x: nn.dense(s / "out", nn.gru(s / "gru", x, 6).output, 2))
    model = covey.fit([trial], source, progress=False).model()
    last = np.stack(list(columns.values()), 1, dtype=np.float32)[None, -4:]
    (found,) = exported(model, tmp_path).run(None, {"x": last})
    np.testing.assert_allclose(found[0], model.forecast(columns)["sales"][-2:], rtol=1e-5)
