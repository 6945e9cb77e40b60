"""Small networks of the families that people export, and the four ways that PyTorch writes them."""

import timm
import torch
import torchvision
import transformers
from torch.nn import functional


class UNet(torch.nn.Module):
    def __init__(self):
        super().__init__()
        layers = torch.nn

        def block(inputs, outputs, norm):
            return layers.Sequential(
                layers.Conv2d(inputs, outputs, 3, padding=1), norm, layers.ReLU()
            )

        self.top = block(3, 8, layers.BatchNorm2d(8))
        self.middle = block(8, 16, layers.GroupNorm(4, 16))
        self.bottom = block(16, 16, layers.InstanceNorm2d(16, affine=True))
        self.up = block(32, 8, layers.GroupNorm(2, 8))
        self.grow = layers.ConvTranspose2d(8, 8, 2, 2)
        self.out = layers.Conv2d(24, 2, 1)

    def forward(self, x):
        top = self.top(x)
        middle = self.middle(functional.max_pool2d(top, 2))
        x = self.bottom(functional.max_pool2d(middle, 2))
        x = functional.interpolate(x, middle.shape[2:], mode="bilinear", align_corners=True)
        x = self.up(torch.cat([x, middle], 1))
        return self.out(
            torch.cat([self.grow(x), functional.interpolate(x, scale_factor=2), top], 1)
        )


class Lstm(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(50, 6)
        self.lstm = torch.nn.LSTM(6, 7, 2, batch_first=True, bidirectional=True)
        self.gru = torch.nn.GRU(14, 5, batch_first=True)
        self.out = torch.nn.Linear(12, 3)

    def forward(self, ids):
        steps, (last, _) = self.lstm(self.embedding(ids))
        return self.out(torch.cat([self.gru(steps)[0][:, -1], last[-1]], 1))


class FirstOutput(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, *inputs):
        return self.network(*inputs)[0]


def of_transformers(name, **settings):
    kind = getattr(transformers, name)
    return FirstOutput(kind(kind.config_class(num_labels=3, **settings)))


def of_timm(name, **settings):
    return timm.create_model(name, num_classes=3, **settings)


ENCODER = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "patch_size": 8}
BLOCKS = {"img_size": 32, "patch_size": 8, "embed_dim": 24, "depth": 2, "num_heads": 3}
WINDOWS = {"embed_dim": 12, "depths": [2, 2], "num_heads": [2, 3]}
STAGES = [torchvision.models.convnext.CNBlockConfig(*row) for row in [(8, 16, 1), (16, None, 1)]]

# All but those in `ON_IDS` take images of 32 by 32 pixels.
NETWORKS = {
    "vit_torchvision": lambda: torchvision.models.VisionTransformer(32, 8, 2, 3, 24, 48),
    "vit_timm": lambda: of_timm("vit_tiny_patch16_224", **BLOCKS),
    "vit": lambda: of_transformers(
        "ViTForImageClassification", image_size=32, intermediate_size=48, **ENCODER
    ),
    "deit_timm": lambda: of_timm("deit_tiny_distilled_patch16_224", **BLOCKS),
    "deit": lambda: of_transformers(
        "DeiTForImageClassificationWithTeacher", image_size=32, intermediate_size=48, **ENCODER
    ),
    # It was made for larger images, so it resizes its positions.
    "dinov2": lambda: of_transformers("Dinov2ForImageClassification", image_size=56, **ENCODER),
    "convnext_torchvision": lambda: torchvision.models.ConvNeXt(STAGES, num_classes=3),
    "convnext_v2_timm": lambda: of_timm("convnextv2_atto", depths=(1,) * 4, dims=(8, 8, 16, 16)),
    "convnext": lambda: of_transformers(
        "ConvNextForImageClassification", num_stages=2, hidden_sizes=[8, 16], depths=[1, 1]
    ),
    "swin_torchvision": lambda: torchvision.models.SwinTransformer(
        [2, 2], window_size=[3, 3], num_classes=3, **WINDOWS
    ),
    "swin_timm": lambda: of_timm(
        "swin_tiny_patch4_window7_224", img_size=32, patch_size=2, window_size=4, **WINDOWS
    ),
    "swin": lambda: of_transformers(
        "SwinForImageClassification",
        image_size=32,
        patch_size=2,
        window_size=4,
        # The new exporter fails on its fused attention.
        attn_implementation="eager",
        **WINDOWS,
    ),
    "distilbert": lambda: of_transformers(
        "DistilBertForSequenceClassification",
        vocab_size=50,
        dim=24,
        n_layers=2,
        n_heads=3,
        hidden_dim=48,
    ),
    "unet": UNet,
    "lstm": Lstm,
}
ON_IDS = ("distilbert", "lstm")


def made(name):
    """With no weight at its first value, such as the zeros of a class token."""
    torch.manual_seed(0)
    network = NETWORKS[name]().eval()
    with torch.no_grad():
        for weight in network.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    return network


def inputs_for(name, batch, length=9):
    if name not in ON_IDS:
        return {"x": torch.rand(batch, 3, 32, 32)}
    ids = torch.randint(1, 50, (batch, length))
    mask = (torch.arange(length) < length - 1 - torch.arange(batch)[:, None] % 5).long()
    return {"ids": ids, "mask": mask} if name == "distilbert" else {"ids": ids}


def export(name, path, dynamo, batch):
    """For a `batch` of None, that and the length of texts stay open."""
    inputs = inputs_for(name, batch or 2)
    axes = {0: "batch", 1: "length"} if name in ON_IDS else {0: "batch"}
    options = {}
    if batch is None and dynamo:
        shapes = torch.export.ShapesCollection()
        for each in inputs.values():
            shapes[each] = dict.fromkeys(axes, torch.export.Dim.AUTO)
        options["dynamic_shapes"] = shapes.dynamic_shapes(made(name), tuple(inputs.values()))
    elif batch is None:
        options["dynamic_axes"] = dict.fromkeys(inputs, axes)
    torch.onnx.export(
        made(name),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        dynamo=dynamo,
        verbose=False,
        **options,
    )
