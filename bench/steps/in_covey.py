"""The workloads in Covey, through the Python package."""

import itertools
from pathlib import Path

import covey
from covey import Scope, Value, nn
from steps.work import CLASSES, EMBEDDING, GROUPS, HEADS, VOCABULARY, Step, Work


def small(scope: Scope, x: Value, width: int) -> Value:
    return nn.dropout(scope / "drop", nn.dense(scope / "hidden", x, width, activation="relu"), 0.2)


def mlp(scope: Scope, x: Value, width: int) -> Value:
    x = nn.dropout(scope / "drop", x, 0.2)
    return small(scope / "second", small(scope / "first", x, width), width)


def cnn(scope: Scope, x: Value, width: int) -> Value:
    for name, filters in (("first", width), ("second", 2 * width)):
        x = nn.max_pool(
            scope / name / "pool",
            nn.conv2d(scope / name / "conv", x, filters, 5, activation="relu"),
        )
    return nn.dropout(
        scope / "drop", nn.dense(scope / "hidden", covey.flatten(x), 256, activation="relu"), 0.5
    )


def resnet20(scope: Scope, x: Value, width: int) -> Value:
    def normalized(own: Scope, x: Value, filters: int, kernel: int, stride: int = 1) -> Value:
        x = nn.conv2d(
            own / "conv", x, filters, kernel, stride=stride, padding=kernel // 2, bias=False
        )
        return nn.batch_norm(own / "norm", x)

    x = covey.relu(normalized(scope / "stem", x, width, 3))
    for stage, number in itertools.product(range(3), range(3)):
        block, filters = scope / f"block{stage}{number}", width << stage
        stride = 2 if stage > 0 and number == 0 else 1
        change = covey.relu(normalized(block / "first", x, filters, 3, stride))
        change = normalized(block / "second", change, filters, 3)
        x = covey.relu(
            change + (x if stride == 1 else normalized(block / "shortcut", x, filters, 1, 2))
        )
    return nn.global_average_pool(scope / "pool", x)


def lstm(scope: Scope, ids: Value, width: int) -> Value:
    return nn.lstm(
        scope / "lstm", nn.embedding(scope / "embed", ids, VOCABULARY, EMBEDDING), width
    ).output


def encoder(scope: Scope, x: Value, width: int) -> Value:
    for block in "12":
        x = nn.transformer(scope / block, x, heads=HEADS, units=4 * width)
    return x.mean(axis=1)


def depthwise(scope: Scope, x: Value, width: int) -> Value:
    for block in (scope / name for name in "123"):
        x = nn.conv2d(block / "widen", x, 4 * width, 1, bias=False)
        x = nn.batch_norm(block / "first", x, activation="relu")
        x = nn.conv2d(block / "depthwise", x, 4 * width, 3, groups=4 * width, bias=False)
        x = nn.batch_norm(block / "second", x, activation="relu")
        x = nn.conv2d(block / "narrow", x, width, 1, bias=False)
    return nn.global_average_pool(scope / "pool", x)


def gelu_layers(scope: Scope, x: Value, width: int) -> Value:
    for name in "123":
        x = nn.dense(scope / name, x, width, activation="gelu")
    return x


def unet(scope: Scope, x: Value, width: int) -> Value:
    def block(own: Scope, x: Value, filters: int) -> Value:
        for step in "12":
            x = nn.conv2d(own / f"conv{step}", x, filters)
            x = nn.group_norm(own / f"norm{step}", x, GROUPS, activation="relu")
        return x

    skips = []
    for filters in (width, 2 * width):
        skips.append(block(scope / f"down{filters}", x, filters))
        x = covey.max_pool(skips[-1])
    x = block(scope / "bottom", x, 4 * width)
    for skip in reversed(skips):
        x = covey.concat([covey.resize(x, skip.sizes[1:3]), skip], axis=-1)
        x = block(scope / f"up{skip.sizes[-1]}", x, skip.sizes[-1])
    return nn.global_average_pool(scope / "pool", x)


BODIES = {
    each.__name__: each for each in (small, mlp, cnn, resnet20, lstm, encoder, depthwise, unet)
} | {"long-encoder": encoder, "table": gelu_layers, "wide": gelu_layers}


def make_step(
    work: Work, threads: int, folder: Path, shards: int = 0, group: covey.ProcessGroup | None = None
) -> Step:
    own = group.own_rows(work.batch, shards) if group else slice(None)
    batches = [(inputs[own], labels[own]) for inputs, labels in work.batches()]
    graph = covey.Graph()
    x = graph.input("x", batches[0][0].dtype, [None, *batches[0][0].shape[1:]])
    y = graph.input("y", "i32", [None])
    net = graph.scope("net")
    if work.kind == "predict":
        outputs, updates = [covey.models.resnet18(net, x)], []
    else:
        body = BODIES[work.kind]
        loss = nn.cross_entropy(
            nn.dense(net / "out", body(net.training(), x, work.width), CLASSES), y
        )
        outputs, updates = (
            [loss],
            [nn.minimize(graph.scope("adam"), nn.Adam(), loss, net.parameters())],
        )
    session = covey.Session(
        graph, threads=threads, precision=work.precision, target=group, shards=shards
    )
    feeds = itertools.cycle([{x: inputs, y: labels} for inputs, labels in batches])
    return lambda: session.run(outputs, next(feeds), updates=updates)
