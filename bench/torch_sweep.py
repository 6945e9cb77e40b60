"""The workload "sweep" in PyTorch, in one of several arrangements.

Prints JSON with the mean loss, and the seconds that training and reading the data took. Importing
and compiling are not timed.
"""

import argparse
import gzip
import itertools
import json
import multiprocessing
import os
import time
import tomllib
from collections.abc import Callable
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

CONFIG = tomllib.loads((Path(__file__).parent / "configs" / "sweep.toml").read_text())
GRID = CONFIG["sweep"]["grid"]
TRIALS = list(itertools.product(GRID["train.learning_rate"], GRID["seed"]))
BATCH = CONFIG["train"]["batch_size"]
_, HIDDEN, DROPOUT, CLASSES = (
    layer.get("units", layer.get("rate")) for layer in CONFIG["model"]["layers"]
)

Step = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def read_data() -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the images and labels, scaled and shuffled once for all models."""
    path = CONFIG["data"]["train"]
    with gzip.open(path) as file:
        images = np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)
    with gzip.open(path.replace("images-idx3", "labels-idx1")) as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)
    order = np.random.default_rng(0).permutation(len(labels))
    return torch.from_numpy(images[order]).float() / 255, torch.from_numpy(labels[order]).long()


def single_loss(weights: list[torch.Tensor], x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    hidden = functional.dropout(functional.linear(x, weights[0], weights[1]).relu(), DROPOUT)
    return functional.cross_entropy(functional.linear(hidden, weights[2], weights[3]), y)


def stacked_loss(weights: list[torch.Tensor], x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The sum of the models' losses: one wide first layer, and a batched second one."""
    count = len(weights[0])
    wide = functional.linear(x, weights[0].flatten(0, 1), weights[1].flatten()).relu()
    hidden = functional.dropout(wide, DROPOUT).view(len(x), count, HIDDEN).transpose(0, 1)
    logits = torch.baddbmm(weights[3].unsqueeze(1), hidden, weights[2].transpose(1, 2))
    return functional.cross_entropy(logits.flatten(0, 1), y.repeat(count)) * count


def first_weights(seed: int) -> list[torch.Tensor]:
    torch.manual_seed(seed)
    layers = torch.nn.Linear(784, HIDDEN), torch.nn.Linear(HIDDEN, CLASSES)
    return [parameter.detach() for layer in layers for parameter in layer.parameters()]


def make_step(trials: list[tuple[float, int]], loss_of: Callable[..., torch.Tensor]) -> Step:
    """One training step of `trials`, stacked if they are several."""
    stacks = [
        torch.stack(same) for same in zip(*(first_weights(s) for _, s in trials), strict=True)
    ]
    weights = [
        (stack if len(trials) > 1 else stack[0]).detach().requires_grad_() for stack in stacks
    ]
    # Fused Adam takes one rate for each group, so a group is a view of the models that share one.
    groups, views, first = [], [], 0
    for rate, members in itertools.groupby(trials, key=lambda trial: trial[0]):
        rows = slice(first, first + len(list(members))) if len(trials) > 1 else slice(None)
        groups.append({"lr": rate, "params": [weight.detach()[rows] for weight in weights]})
        views.append(rows)
        first = rows.stop
    optimizer = torch.optim.Adam(groups, fused=True)

    def step(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        loss = loss_of(weights, x, y)
        gradients = torch.autograd.grad(loss, weights)
        for group, rows in zip(optimizer.param_groups, views, strict=True):
            for parameter, gradient in zip(group["params"], gradients, strict=True):
                parameter.grad = gradient[rows].contiguous()
        optimizer.step()
        return loss.detach()

    return step


def work(
    options: argparse.Namespace, part: int, start: Barrier, results: "Queue[tuple[float, ...]]"
) -> None:
    """Trains this process's share of the trials, and reports both times and the summed loss."""
    torch.set_num_threads(len(os.sched_getaffinity(0)) // options.processes)
    torch.set_flush_denormal(True)
    began = time.perf_counter()
    images, labels = read_data()
    reading = time.perf_counter() - began
    batches = list(zip(images.split(BATCH), labels.split(BATCH), strict=True))
    share = -(-len(TRIALS) // options.processes)
    trials = TRIALS[part * share : (part + 1) * share]
    stacks = [trials[i : i + options.stack] for i in range(0, len(trials), options.stack)]

    losses = {1: single_loss, 2: stacked_loss}
    if options.compile:
        losses = {size: torch.compile(loss, dynamic=False) for size, loss in losses.items()}
    for stack in stacks:
        make_step(stack, losses[min(len(stack), 2)])(*batches[0])
    steps = [make_step(stack, losses[min(len(stack), 2)]) for stack in stacks]

    start.wait()
    began = time.perf_counter()
    seen = [step(x, y) for step in steps for x, y in batches]
    results.put(
        (time.perf_counter() - began, reading, torch.stack(seen).sum().item() / len(batches))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=1, help="which share the cores evenly")
    parser.add_argument("--stack", type=int, default=1, help="models in one wide network")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    options = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    start, results = context.Barrier(options.processes), context.Queue()
    workers = [
        context.Process(target=work, args=(options, part, start, results))
        for part in range(options.processes)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode != 0:
            raise SystemExit("a PyTorch process failed")
    training, reading, losses = zip(*(results.get() for _ in workers), strict=True)
    print(
        json.dumps(
            {"training": max(training), "reading": max(reading), "loss": sum(losses) / len(TRIALS)}
        )
    )


if __name__ == "__main__":
    main()
