"""The workloads in PyTorch, with channels last, fused Adam and flushed denormals."""

import itertools
from pathlib import Path

import torch
from torch import Tensor, nn

from steps.work import CLASSES, EMBEDDING, VOCABULARY, Step, Work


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


def layers_of(kind: str, width: int) -> list[nn.Module]:
    hidden = [nn.Linear(784, width), nn.ReLU(True), nn.Dropout(0.2)]
    if kind == "small":
        return [*hidden, nn.Linear(width, CLASSES)]
    if kind == "mlp":
        second = [nn.Linear(width, width), nn.ReLU(True), nn.Dropout(0.2)]
        return [nn.Dropout(0.2), *hidden, *second, nn.Linear(width, CLASSES)]
    if kind == "lstm":
        return [
            nn.Embedding(VOCABULARY, EMBEDDING),
            LastStep(EMBEDDING, width, batch_first=True),
            nn.Linear(width, CLASSES),
        ]
    if kind == "cnn":
        first = [nn.Conv2d(1, width, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(2)]
        second = [nn.Conv2d(width, 2 * width, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(2)]
        top = [nn.Linear(98 * width, 256), nn.ReLU(True), nn.Dropout(0.5), nn.Linear(256, CLASSES)]
        return [*first, *second, nn.Flatten(), *top]
    widths = [width, *(width << stage for stage in range(3) for _ in range(3))]
    blocks = itertools.starmap(Block, itertools.pairwise(widths))
    top = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4 * width, CLASSES)]
    return [normalized(3, width, 3), nn.ReLU(True), *blocks, *top]


def make_prediction(work: Work) -> Step:
    """With batch norm folded into the convolutions."""
    # Here, so that they do not add to the memory of the other workloads.
    from torch.fx.experimental.optimization import fuse  # noqa: PLC0415
    from torchvision.models import resnet18  # noqa: PLC0415

    network = fuse(resnet18().eval()).to(memory_format=torch.channels_last)
    x = torch.from_numpy(work.batches()[0][0]).permute(0, 3, 1, 2)
    return torch.inference_mode()(lambda: network(x))


def make_step(work: Work, threads: int, folder: Path, compiles: bool = False) -> Step:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    if work.kind == "predict":
        return make_prediction(work)
    network = nn.Sequential(*layers_of(work.kind, work.width)).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    tensors = [(torch.from_numpy(x), torch.from_numpy(y).long()) for x, y in work.batches()]
    batches = itertools.cycle(
        [(x.permute(0, 3, 1, 2) if x.ndim == 4 else x, y) for x, y in tensors]
    )

    def loss_of(x: Tensor, y: Tensor) -> Tensor:
        return nn.functional.cross_entropy(network(x), y)

    loss = torch.compile(loss_of, dynamic=False) if compiles else loss_of

    def step() -> None:
        optimizer.zero_grad()
        loss(*next(batches)).backward()
        optimizer.step()

    return step
