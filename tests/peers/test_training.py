"""Twenty steps of each optimizer from equal weights, against PyTorch's in doubles."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812 - as all PyTorch code has it.
from torch import optim
from torch.optim import lr_scheduler

import covey
from covey import nn

STEPS = 20


def network(scope, x):
    x = nn.batch_norm(
        scope / "norm", nn.conv2d(scope / "first", x, 8, bias=False), activation="relu"
    )
    x = nn.conv2d(scope / "second", nn.max_pool(scope / "pool", x), 12, activation="tanh")
    return nn.dense(scope / "out", covey.flatten(x), 5)


def torch_network(w, x, training):
    x = F.conv2d(x.permute(0, 3, 1, 2), w["first/weight"].permute(3, 2, 0, 1), padding=1)
    norm = (w[f"norm/{name}"] for name in ("moving_mean", "moving_variance", "gamma", "beta"))
    x = F.max_pool2d(F.batch_norm(x, *norm, training).relu(), 2)
    x = F.conv2d(x, w["second/weight"].permute(3, 2, 0, 1), w["second/bias"], padding=1).tanh()
    return x.permute(0, 2, 3, 1).flatten(1) @ w["out/weight"] + w["out/bias"]


def check_steps(ours, theirs, scheduler=None, clip=None, **options):
    random = np.random.default_rng(0)
    images = random.normal(size=(STEPS, 16, 8, 8, 3)).astype("f4")
    labels = random.integers(0, 5, (STEPS, 16))

    graph = covey.Graph()
    root = graph.scope()
    x, y = graph.input("x", "f32", (None, 8, 8, 3)), graph.input("y", "i32", (None,))
    loss = nn.cross_entropy(network(root.training(), x), y)
    logits, variables = network(root.reusing(), x), root.variables()
    update = nn.minimize(root / "optimizer", ours, loss, root.parameters(), **options)
    session = covey.Session(graph, seed=1)

    weights = {
        v.name: torch.tensor(session.get(v)).double().requires_grad_(v.trainable) for v in variables
    }
    parameters = [weight for weight in weights.values() if weight.requires_grad]
    optimizer = theirs(parameters)
    schedule = scheduler(optimizer) if scheduler else lr_scheduler.ConstantLR(optimizer, 1)
    for batch, answers in zip(images, labels, strict=True):
        optimizer.zero_grad()
        expected = F.cross_entropy(
            torch_network(weights, torch.tensor(batch).double(), True), torch.tensor(answers)
        )
        expected.backward()
        if clip:
            clip(parameters)
        optimizer.step()
        schedule.step()
        found = session.run(loss, {x: batch, y: answers}, updates=update)
        assert found == pytest.approx(expected.item(), abs=1e-5)

    for variable in variables:
        wanted = weights[variable.name].detach()
        np.testing.assert_allclose(session.get(variable), wanted, atol=1e-5, err_msg=variable.name)
    inferred = torch_network(weights, torch.tensor(images[0]).double(), False).detach()
    np.testing.assert_allclose(session.run(logits, {x: images[0]}), inferred, atol=2e-5)


OPTIMIZERS = {
    "sgd": (nn.Sgd(0.05), lambda p: optim.SGD(p, 0.05)),
    "momentum": (
        nn.Sgd(0.02, 0.9, weight_decay=0.01),
        lambda p: optim.SGD(p, 0.02, 0.9, weight_decay=0.01),
    ),
    "nesterov": (
        nn.Sgd(0.02, 0.9, nesterov=True),
        lambda p: optim.SGD(p, 0.02, 0.9, nesterov=True),
    ),
    "adam": (nn.Adam(), optim.Adam),
    "adam with decay": (
        nn.Adam(0.003, 0.8, 0.99, 1e-6, 0.1),
        lambda p: optim.Adam(p, 0.003, (0.8, 0.99), 1e-6, 0.1),
    ),
    "adamw": (nn.AdamW(), optim.AdamW),
    "rmsprop": (nn.RmsProp(), lambda p: optim.RMSprop(p, 1e-3)),
    "rmsprop with momentum": (
        nn.RmsProp(5e-4, 0.9, 1e-6, 0.5, 0.01),
        lambda p: optim.RMSprop(p, 5e-4, 0.9, 1e-6, 0.01, 0.5),
    ),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_matches(name):
    check_steps(*OPTIMIZERS[name])


@pytest.mark.parametrize(
    ("schedule", "scheduler"),
    [
        (nn.StepSchedule(steps=6, factor=0.5), lambda o: lr_scheduler.StepLR(o, 6, 0.5)),
        (nn.CosineSchedule(steps=STEPS), lambda o: lr_scheduler.CosineAnnealingLR(o, STEPS)),
        (nn.WarmupSchedule(steps=8), lambda o: lr_scheduler.LinearLR(o, 1 / 8, total_iters=7)),
        (
            nn.OneCycleSchedule(steps=STEPS + 1),
            lambda o: lr_scheduler.OneCycleLR(o, 1e-3, STEPS + 1, cycle_momentum=False),
        ),
        (
            nn.FunctionSchedule(lambda step: 1 / (1 + step % 7), STEPS),
            lambda o: lr_scheduler.LambdaLR(o, lambda step: 1 / (1 + step % 7)),
        ),
    ],
)
def test_a_schedule_matches(schedule, scheduler):
    check_steps(*OPTIMIZERS["adamw"], scheduler, schedule=schedule)


def test_clipping_matches():
    check_steps(
        *OPTIMIZERS["sgd"], clip=lambda p: torch.nn.utils.clip_grad_norm_(p, 0.5), clip_norm=0.5
    )
    check_steps(
        *OPTIMIZERS["sgd"], clip=lambda p: torch.nn.utils.clip_grad_value_(p, 0.02), clip_value=0.02
    )
