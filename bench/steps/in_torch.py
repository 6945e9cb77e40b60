"""The workloads in PyTorch, with channels last, fused Adam and flushed denormals."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from steps.work import CLASSES, EMBEDDING, GROUPS, HEADS, VOCABULARY, Step, Work


def normalized(channels: int, filters: int, kernel: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(filters),
    )


class Block(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.body = nn.Sequential(
            normalized(channels, filters, 3, stride), nn.ReLU(True), normalized(filters, filters, 3)
        )
        self.shortcut = nn.Identity() if stride == 1 else normalized(channels, filters, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


class LastStep(nn.LSTM):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)[1][0][0]


class MeanOfSteps(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def convolutions(channels: int, filters: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs in (channels, filters):
        layers += [nn.Conv2d(inputs, filters, 3, padding=1), nn.GroupNorm(GROUPS, filters)]
        layers.append(nn.ReLU(True))
    return nn.Sequential(*layers)


class Level(nn.Module):
    """Of a U-Net, around the `inner` ones."""

    def __init__(self, channels: int, filters: int, inner: nn.Module) -> None:
        super().__init__()
        self.down, self.up = convolutions(channels, filters), convolutions(3 * filters, filters)
        self.inner = nn.Sequential(nn.MaxPool2d(2), inner, nn.Upsample(scale_factor=2))

    def forward(self, x: Tensor) -> Tensor:
        skip = self.down(x)
        return self.up(torch.cat([self.inner(skip), skip], 1))


def pooled_head(channels: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)]


def dropped(inputs: int, width: int) -> list[nn.Module]:
    return [nn.Linear(inputs, width), nn.ReLU(True), nn.Dropout(0.2)]


def cnn(width: int) -> list[nn.Module]:
    first = [nn.Conv2d(1, width, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(2)]
    second = [nn.Conv2d(width, 2 * width, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(2)]
    top = [nn.Linear(98 * width, 256), nn.ReLU(True), nn.Dropout(0.5), nn.Linear(256, CLASSES)]
    return [*first, *second, nn.Flatten(), *top]


def resnet20(width: int) -> list[nn.Module]:
    widths = [width, *(width << stage for stage in range(3) for _ in range(3))]
    blocks = itertools.starmap(Block, itertools.pairwise(widths))
    return [normalized(3, width, 3), nn.ReLU(True), *blocks, *pooled_head(4 * width)]


def encoder(width: int) -> list[nn.Module]:
    options = {"dropout": 0, "activation": "gelu", "batch_first": True, "norm_first": True}
    blocks = [nn.TransformerEncoderLayer(width, HEADS, 4 * width, **options) for _ in range(2)]
    return [*blocks, MeanOfSteps(), nn.Linear(width, CLASSES)]


def depthwise(width: int) -> list[nn.Module]:
    layers: list[nn.Module] = []
    wide = 4 * width
    for _ in range(3):
        layers += [normalized(width, wide, 1), nn.ReLU(True)]
        layers += [nn.Conv2d(wide, wide, 3, padding=1, groups=wide, bias=False)]
        layers += [nn.BatchNorm2d(wide), nn.ReLU(True), nn.Conv2d(wide, width, 1, bias=False)]
    return [*layers, *pooled_head(width)]


def gelu_layers(inputs: int, width: int) -> list[nn.Module]:
    pairs = [(nn.Linear(size, width), nn.GELU()) for size in (inputs, width, width)]
    return [*itertools.chain(*pairs), nn.Linear(width, CLASSES)]


def unet(width: int) -> list[nn.Module]:
    inner = Level(width, 2 * width, convolutions(2 * width, 4 * width))
    return [Level(1, width, inner), *pooled_head(width)]


LAYERS: dict[str, Callable[[int], list[nn.Module]]] = {
    "small": lambda width: [*dropped(784, width), nn.Linear(width, CLASSES)],
    "mlp": lambda width: [
        nn.Dropout(0.2),
        *dropped(784, width),
        *dropped(width, width),
        nn.Linear(width, CLASSES),
    ],
    "lstm": lambda width: [
        nn.Embedding(VOCABULARY, EMBEDDING),
        LastStep(EMBEDDING, width, batch_first=True),
        nn.Linear(width, CLASSES),
    ],
    "long-encoder": encoder,
    "table": partial(gelu_layers, 40),
    "wide": partial(gelu_layers, 784),
} | {each.__name__: each for each in (cnn, resnet20, encoder, depthwise, unet)}


def autocast(work: Work) -> AbstractContextManager[object]:
    return torch.autocast("cpu", torch.bfloat16) if work.precision == "bf16" else nullcontext()


def make_prediction(work: Work) -> Step:
    """With batch norm folded into the convolutions."""
    # Here, so that they do not add to the memory of the other workloads.
    from torch.fx.experimental.optimization import fuse  # noqa: PLC0415
    from torchvision.models import resnet18  # noqa: PLC0415

    network = fuse(resnet18().eval()).to(memory_format=torch.channels_last)
    x = torch.from_numpy(work.batches()[0][0]).permute(0, 3, 1, 2)
    if work.precision == "bf16":
        network, x = network.bfloat16(), x.bfloat16()
    return torch.inference_mode()(lambda: network(x))


def make_step(
    work: Work, threads: int, folder: Path, compiles: bool = False, is_distributed: bool = False
) -> Step:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    if work.kind == "predict":
        return make_prediction(work)
    network: nn.Module = nn.Sequential(*LAYERS[work.kind](work.width)).to(
        memory_format=torch.channels_last
    )
    if is_distributed:
        network = nn.parallel.DistributedDataParallel(
            network, gradient_as_bucket_view=True, broadcast_buffers=False
        )
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    tensors = [(torch.from_numpy(x), torch.from_numpy(y).long()) for x, y in work.batches()]
    batches = itertools.cycle(
        [(x.permute(0, 3, 1, 2) if x.ndim == 4 else x, y) for x, y in tensors]
    )

    def loss_of(x: Tensor, y: Tensor) -> Tensor:
        with autocast(work):
            return nn.functional.cross_entropy(network(x), y)

    loss = torch.compile(loss_of, dynamic=False) if compiles else loss_of

    def step() -> None:
        optimizer.zero_grad()
        loss(*next(batches)).backward()
        optimizer.step()

    return step
