"""Ready architectures beside timm's and torchvision's."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import sklearn.datasets
import timm
import torch
import torchvision
from PIL import Image

import covey
from covey import data, models, nn
from networks import as_if_trained, pixels, run, run_torch

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
PHOTOS = sorted((Path(sklearn.datasets.__file__).parent / "images").glob("*.jpg"))


@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"])
def test_weights_from_the_hub_give_timms_logits_and_classes(name):
    ours = models.Pretrained(name)
    theirs = timm.create_model(f"hf_hub:{name}", pretrained=True)
    assert ours.architecture == name.split("/")[1].split(".")[0]
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    batch = torch.stack([prepare(Image.open(path)) for path in PHOTOS]).permute(0, 2, 3, 1).numpy()
    expected = run_torch(theirs, batch)

    graph = covey.Graph()
    x = graph.input("x", "f32", (None, 224, 224, 3))
    logits = getattr(models, ours.architecture)(graph.scope(), x)
    found = covey.Session(graph, start_from=ours.weights()).run(logits, {x: batch})
    assert np.abs(found - expected).max() < 1e-3

    assert len(PHOTOS) == 2
    photos = [
        data.transform_image(data.decode_image(p.read_bytes()), ours.transforms) for p in PHOTOS
    ]
    from_files = run(ours, np.stack(photos) / np.float32(255))
    assert from_files.argmax(1).tolist() == expected.argmax(1).tolist()


@pytest.mark.parametrize(
    ("make", "name"),
    [
        pytest.param(timm.create_model, "vgg16", marks=pytest.mark.slow),
        pytest.param(torchvision.models.get_model, "vgg19", marks=pytest.mark.slow),
        (torchvision.models.get_model, "resnet34"),
    ],
)
def test_files_of_random_weights_give_their_frameworks_logits(make, name, tmp_path):
    theirs = as_if_trained(make(name, num_classes=7), 64)
    safetensors.torch.save_file(theirs.state_dict(), tmp_path / "weights.safetensors")
    ours = models.Pretrained(tmp_path / "weights.safetensors")
    (tmp_path / "weights.safetensors").unlink()
    assert ours.architecture == name
    x = pixels(2, 224)
    expected = run_torch(theirs, (x - MEAN) / DEVIATION)
    assert np.abs(expected[0] - expected[1]).max() > 1e-2
    assert np.abs(run(ours, x) - expected).max() < 1e-3


def test_tensorlayers_vgg16_has_its_own_names_layouts_and_scale(tmp_path):
    theirs = as_if_trained(torchvision.models.vgg16(num_classes=7), 64)
    names = [f"conv{s}_{i + 1}" for s, n in enumerate((2, 2, 3, 3, 3), 1) for i in range(n)]
    layers = [each for each in theirs.modules() if hasattr(each, "weight")]
    arrays = {}
    for name, layer in zip([*names, "fc6", "fc7", "fc8"], layers, strict=True):
        weight = layer.weight.detach()
        if name == "fc6":
            weight = weight.view(4096, 512, 7, 7).permute(0, 2, 3, 1).flatten(1)
        arrays[f"{name}_W"] = weight.permute((2, 3, 1, 0) if weight.ndim == 4 else (1, 0)).numpy()
        arrays[f"{name}_b"] = layer.bias.detach().numpy()
    np.savez(tmp_path / "vgg16_weights.npz", **arrays)
    ours = models.Pretrained(tmp_path / "vgg16_weights.npz")
    cut = models.Pretrained(tmp_path / "vgg16_weights.npz", end_with="pool5")
    (tmp_path / "vgg16_weights.npz").unlink()
    x = pixels(1, 224)
    centred = x * 255 - np.float32([123.68, 116.779, 103.939])
    np.testing.assert_allclose(run(ours, x), run_torch(theirs, centred), rtol=1e-4, atol=1e-2)
    assert len(cut.weights()) == 26
    with pytest.raises(covey.ShapeError, match=r"fc1_relu/weight.*was trained with \[25088, 4096"):
        run(ours, pixels(1, 64))


def test_a_folder_of_photos_becomes_a_classifier(tmp_path):
    random = np.random.default_rng(0)
    for path in PHOTOS:
        (tmp_path / "photos" / path.stem).mkdir(parents=True)
        for number in range(10):
            left, top = random.integers(150, size=2)
            part = Image.open(path).crop((left, top, left + 400 + number, top + 270))
            part.save(tmp_path / "photos" / path.stem / f"{number}.jpg")
    example = Path(__file__).parents[2] / "examples" / "photos" / "fine_tune.toml"
    changes = [f"data.train={tmp_path / 'photos'}"]
    results = covey.train(example, tmp_path / "run", set=changes, progress=False)
    assert results.best().metrics["validation_accuracy"] == 1
    model = covey.load(tmp_path / "run")
    assert [model.classes[model.predict(path).argmax()] for path in PHOTOS] == ["china", "flower"]


def test_the_last_stage_trains_as_it_does_in_pytorch():
    theirs = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    ours = models.Pretrained("timm/resnet18.a1_in1k")
    x, y = pixels(8, 64), np.arange(8)
    trial = covey.Trial(
        ours,
        optimizer=nn.Sgd(0.1),
        freeze=["conv1", "bn1", "layer[123]"],
        learning_rate_scale={"layer4": 0.1},
    )
    trained = covey.fit([trial], (x, y), progress=False).model().weights()

    theirs.layer4.train()
    groups = [
        {"params": theirs.layer4.parameters(), "lr": 0.01},
        {"params": theirs.fc.parameters()},
    ]
    optimizer = torch.optim.SGD(groups, 0.1)
    logits = theirs(torch.from_numpy((x - MEAN) / DEVIATION).permute(0, 3, 1, 2))
    torch.nn.functional.cross_entropy(logits, torch.from_numpy(y)).backward()
    optimizer.step()
    before, expected = ours.weights(), theirs.state_dict()
    for own, name in {
        "fc/bias": "fc.bias",
        "layer4/0/bn1/beta": "layer4.0.bn1.bias",
        "layer4/1/bn2/moving_mean": "layer4.1.bn2.running_mean",
    }.items():
        change = expected[name].numpy() - before[own]
        assert np.abs(trained[own] - before[own] - change).max() < 0.01 * np.abs(change).max(), own
    assert (trained["layer3/1/bn2/moving_mean"] == before["layer3/1/bn2/moving_mean"]).all()


@pytest.mark.parametrize(
    ("name", "arguments", "refusal"),
    [
        ("resnet18", {}, None),
        ("resnetblur18", {}, "for resnetblur18"),
        ("resnet18", {"act_layer": "silu"}, "with act_layer"),
    ],
)
def test_another_network_with_the_same_tensors_is_refused(name, arguments, refusal, tmp_path):
    model = timm.create_model(name, **arguments)
    timm.models._hub.save_for_hf(model, tmp_path, model_args=arguments, safe_serialization=True)
    if refusal is None:
        assert models.Pretrained(tmp_path).architecture == name
        return
    with pytest.raises(covey.DataError, match=refusal):
        models.Pretrained(tmp_path)
