"""Models stacked by `torch.func.vmap`, with fused Adam and many steps to a CUDA graph."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from gpu.work import RATES, Epoch, Work

STEPS_IN_A_GRAPH = 50


def loss_of(
    layers: list[dict[str, Any]], weights: list[torch.Tensor], x: torch.Tensor, y: torch.Tensor
) -> torch.Tensor:
    remaining = iter(weights)
    for layer in layers:
        match layer["type"]:
            case "conv2d":
                x = functional.conv2d(
                    x, next(remaining), next(remaining), padding=layer["kernel"] // 2
                )
            case "max_pool":
                x = functional.max_pool2d(x, layer["kernel"])
            case "flatten":
                x = x.flatten(1)
            case "dense":
                x = x @ next(remaining) + next(remaining)
            case "dropout":
                x = functional.dropout(x, layer["rate"])
        if layer.get("activation") == "relu":
            x = x.relu()
    return functional.cross_entropy(x, y)


def as_a_graph(run: Callable[[], None]) -> Callable[[], None]:
    """Calls `run` once first, since neither the optimizer's state nor cuDNN's search can be
    captured."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        run()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return graph.replay


def make_epoch(work: Work, device: str) -> Epoch:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    images, labels = (torch.from_numpy(each).to(device) for each in work.data())
    images, labels = images.unsqueeze(1) / 255, labels.long()
    weights = [torch.from_numpy(each).to(device) for each in work.first_weights()]
    weights = [w.permute(0, 4, 3, 1, 2).contiguous() if w.dim() == 5 else w for w in weights]
    # Fused Adam takes one rate for each group, so a group is a view of the models that share one.
    groups = [
        {"lr": rate, "params": [weight.split(work.seeds)[number] for weight in weights]}
        for number, rate in enumerate(RATES)
    ]
    optimizer = torch.optim.Adam(groups, fused=True, capturable=device == "cuda")
    layers = work.layers
    stacked = torch.func.vmap(
        torch.func.grad_and_value(lambda *given: loss_of(layers, *given)),
        in_dims=(0, None, None),
        randomness="different",
    )
    steps = math.gcd(work.steps, STEPS_IN_A_GRAPH)
    rows = torch.arange(steps * work.batch, device=device).view(steps, -1)
    total = torch.zeros(work.models, device=device)

    def stretch() -> None:
        for x, y in zip(images[rows], labels[rows], strict=True):
            gradients, losses = stacked(weights, x, y)
            for place, gradient in enumerate(gradients):
                parts = gradient.contiguous().split(work.seeds)
                for group, part in zip(optimizer.param_groups, parts, strict=True):
                    group["params"][place].grad = part
            optimizer.step()
            total.add_(losses)

    run = as_a_graph(stretch) if device == "cuda" else stretch

    def epoch() -> float:
        total.zero_()
        for order in torch.randperm(work.samples, device=device).view(-1, *rows.shape):
            rows.copy_(order)
            run()
        return total.mean().item() / work.steps

    return epoch
