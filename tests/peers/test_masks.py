"""Folders of pictures with masks that Pillow writes, and a U-Net's IoU beside scikit-learn's."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

import covey
from covey import data
from runs import command, summary_of
from support import BUILD, ROOT, run

COLOURS = np.uint8([[0, 0, 0], [0, 128, 0], [200, 0, 0]])


def scene(random, height=22, width=26):
    """Two bars on noise, of which the upright one is class 1 and the lying one class 2."""
    labels = np.zeros((height, width), np.uint8)
    top, left = random.integers(0, 10, 2)
    labels[top : top + 12, left : left + 4] = 1
    labels[top + 5 : top + 9, left + 4 : left + 16] = 2
    return np.uint8(random.integers(0, 120, (height, width, 3)) + COLOURS[labels] // 2), labels


def with_palette(labels):
    picture = Image.fromarray(labels)
    picture.putpalette(COLOURS.ravel())
    return picture


def write_scenes(pictures, masks, count, mask_of=Image.fromarray, ending=".png"):
    random = np.random.default_rng(count)
    scenes = [scene(random) for _ in range(count)]
    for folder in (pictures, masks):
        folder.mkdir(parents=True)
    for number, (pixels, labels) in enumerate(scenes):
        Image.fromarray(pixels).save(pictures / f"{number:03}.bmp")
        mask_of(labels).save(masks / f"{number:03}{ending}")
    return map(np.array, zip(*scenes, strict=True))


@pytest.mark.parametrize(
    ("mask_of", "ending", "classes"),
    [
        (Image.fromarray, ".png", ["0", "1", "2"]),
        (lambda labels: Image.fromarray(labels * 127), "_mask.gif", ["0", "127", "254"]),
        (with_palette, ".png", ["0", "#008000", "#c80000"]),
        (lambda labels: Image.fromarray(COLOURS[labels]), ".TIF", ["0", "#008000", "#c80000"]),
    ],
)
def test_each_grey_or_colour_is_a_class_and_moves_with_its_picture(
    mask_of, ending, classes, tmp_path
):
    x, y = write_scenes(
        tmp_path / "images" / "train", tmp_path / "masks" / "train", 5, mask_of, ending
    )
    source = data.open(tmp_path / "images" / "train", masks="masks")
    assert source.classes == classes
    listed = run(
        BUILD / "covey",
        "inspect",
        tmp_path / "images" / "train",
        "--set",
        "data.masks=masks",
        "--json",
    )
    assert json.loads(listed)["classes"][1] == {"class": classes[1], "pixels": (y == 1).sum()}
    moved = data.transform(source, [data.RandomFlip(1), data.CenterCrop(20)])
    batch = moved.batch(5, augment=True).next()
    np.testing.assert_array_equal(batch["x"], x[:, 1:21, 22:2:-1])
    np.testing.assert_array_equal(batch["y"], y[:, 1:21, 22:2:-1])


def test_masks_that_do_not_fit_are_named_or_skipped(tmp_path):
    write_scenes(tmp_path / "images", tmp_path / "masks", 5)
    with pytest.raises(covey.DataError, match=r"no folder of masks for it, such as .*labels"):
        data.open(tmp_path / "images", masks="labels")
    (tmp_path / "masks" / "002.png").unlink()
    for name, picture, words in [
        ("other.png", Image.new("L", (26, 22)), r"002\.bmp: .* has no mask of that name"),
        ("002.png", Image.new("L", (22, 26)), r"002\.png: it is \[26, 22\], but its picture is"),
        ("002.png", Image.new("I;16", (26, 22)), "16 bits"),
        ("002.jpg", Image.new("L", (26, 22)), "does not keep classes apart"),
    ]:
        picture.save(tmp_path / "masks" / name)
        with pytest.raises(covey.DataError, match=words):
            data.open(tmp_path / "images", masks="masks")
        assert len(data.open(tmp_path / "images", masks="masks", on_error="skip")) == 4
        (tmp_path / "masks" / name).unlink()


def test_the_u_net_config_learns_masks_and_is_ranked_by_their_iou(tmp_path):
    write_scenes(tmp_path / "images", tmp_path / "masks", 96, with_palette)
    x, y = write_scenes(tmp_path / "new" / "images", tmp_path / "new" / "masks", 9, with_palette)
    config = shutil.copy(ROOT / "examples" / "photos" / "unet.toml", tmp_path)
    run(*command(config, tmp_path / "run", "--set", "data.image_size=[22, 26]"))
    assert summary_of(tmp_path / "run")["metric"] == "validation_iou"

    expected = jaccard_score(
        y.ravel(), covey.load(tmp_path / "run").predict(x).argmax(-1).ravel(), average="macro"
    )
    assert expected > 0.8
    words = ["evaluate", tmp_path / "run", tmp_path / "new" / "images", "--set", "data.masks=masks"]
    assert json.loads(run(BUILD / "covey", *words, "--json"))["iou"] == pytest.approx(expected)

    # Without class 1, these masks' own numbering would differ from the model's.
    y[y == 1] = 0
    for number, labels in enumerate(y):
        with_palette(labels).save(tmp_path / "new" / "masks" / f"{number:03}.png")
    model = covey.load(tmp_path / "run")
    scores = model.evaluate(data.open(tmp_path / "new" / "images", masks="masks"))
    assert scores["accuracy"] == pytest.approx((model.predict(x).argmax(-1) == y).mean())


def test_a_configs_augmentation_moves_masks_that_are_arrays(tmp_path):
    x, y = write_scenes(tmp_path / "images", tmp_path / "masks", 64)
    np.savez(tmp_path / "scenes.npz", x=x, y=y.astype(int))
    (tmp_path / "pixels.toml").write_text("""
        data = { train = "scenes.npz", augment = [{ type = "random_flip", vertical = 0.5 }] }
        model.layers = [{ type = "conv2d", filters = "outputs", kernel = 3 }]
        train = { epochs = 40, learning_rate = 0.1, loss = "focal", metrics = ["iou"] }
    """)
    run(*command(tmp_path / "pixels.toml", tmp_path / "run"))
    assert summary_of(tmp_path / "run")["trials"][0]["metrics"]["train_iou"] > 0.7
