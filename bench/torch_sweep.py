"""The workload "sweep" in PyTorch. A stack of models is one wide network."""

import argparse
import itertools
import os
from collections.abc import Callable

import torch
from peer_sweep import CLASSES, DROPOUT, HIDDEN, Stack, main, read_data
from torch.nn import functional

Step = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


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


def make_step(trials: Stack, loss_of: Callable[..., torch.Tensor]) -> Step:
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


def prepare(stacks: list[Stack], options: argparse.Namespace) -> Callable[[], float]:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)
    images, labels = map(torch.from_numpy, read_data())
    batches = list(zip(images.bfloat16() if options.bf16 else images, labels.long(), strict=True))
    losses = {1: single_loss, 2: stacked_loss}
    if options.bf16:
        losses = {
            size: torch.autocast("cpu", torch.bfloat16)(loss) for size, loss in losses.items()
        }
    if options.compile:
        losses = {size: torch.compile(loss, dynamic=False) for size, loss in losses.items()}
    for stack in stacks:
        make_step(stack, losses[min(len(stack), 2)])(*batches[0])
    steps = [make_step(stack, losses[min(len(stack), 2)]) for stack in stacks]

    def train() -> float:
        seen = [step(x, y) for step in steps for x, y in batches]
        return float(torch.stack(seen).sum()) / len(batches)

    return train


if __name__ == "__main__":
    main(prepare)
