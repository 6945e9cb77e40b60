"""Decoding and resizing against Pillow's, and the other transforms against torchvision's."""

import io
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_image
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional

import covey
from covey import data, nn

PHOTO = load_sample_image("china.jpg")[100:251, 200:403]
NOISE = np.random.default_rng(0).integers(0, 2, (97, 131, 3), np.uint8) * 255


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def difference(found, expected):
    expected = np.atleast_3d(expected)
    assert found.shape == expected.shape
    return np.abs(found.astype(float) - expected).max()


def assert_decoded_alike(contents):
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
    white = Image.new("RGBA", upright.size, "white")
    colour = Image.alpha_composite(white, upright.convert("RGBA")).convert("RGB")
    assert difference(data.decode_image(contents, 3), colour) <= 2
    assert difference(data.decode_image(contents, 1), colour.convert("L")) <= 2


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_jpegs_are_decoded_alike(mode, progressive, subsampling):
    inks = np.dstack([PHOTO, PHOTO[::-1, :, 0]])
    image = Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes()).convert(mode)
    assert_decoded_alike(saved(image, "JPEG", progressive=progressive, subsampling=subsampling))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_are_applied_alike(kind, orientation):
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "a maker", orientation
    assert_decoded_alike(saved(Image.fromarray(PHOTO), kind, exif=exif))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_pngs_are_decoded_alike(mode):
    image = Image.fromarray(np.dstack([PHOTO, PHOTO[::-1, :, 0]]))
    assert_decoded_alike(saved(image.convert(mode), "PNG"))


OTHER_FILES = [
    *(("BMP", mode, {}) for mode in ["1", "L", "P", "RGB"]),
    *(("GIF", mode, {"interlace": way}) for mode in ["L", "P", "RGBA"] for way in (False, True)),
    ("GIF", "P", {"transparency": 12, "append_images": [Image.fromarray(PHOTO[::-1])]}),
    *(("WEBP", mode, {"lossless": way}) for mode in ["RGB", "RGBA"] for way in (False, True)),
    ("WEBP", "RGB", {"append_images": [Image.fromarray(PHOTO[::-1])]}),
    *(("TIFF", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"]),
    *(("TIFF", "RGB", {"compression": way}) for way in ["tiff_lzw", "packbits", "jpeg"]),
    ("TIFF", "1", {"compression": "group4"}),
    ("TIFF", "RGB", {"big_tiff": True}),
]


@pytest.mark.parametrize(("kind", "mode", "options"), OTHER_FILES)
def test_other_formats_are_decoded_alike_and_refused_when_cut(kind, mode, options):
    image = Image.fromarray(np.dstack([PHOTO, PHOTO[::-1, :, 0] * (PHOTO[..., 1] > 90)]))
    contents = saved(image.convert(mode), kind, save_all="append_images" in options, **options)
    assert_decoded_alike(contents)
    if mode in ("1", "L", "LA"):
        assert data.decode_image(contents).shape[2] == 1
    for length in (20, len(contents) // 3):
        with pytest.raises(ValueError, match=r"cut short|damaged"):
            data.decode_image(contents[:length])


@pytest.mark.parametrize("layout", [{}, {"tile": (48, 80)}, {"rowsperstrip": 7, "bigtiff": True}])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("band", ["unspecified", "unassalpha", "assocalpha"])
@pytest.mark.parametrize(("channels", "dtype"), [(1, "u1"), (1, ">u2"), (3, "u1"), (3, "<u2")])
def test_a_further_band_of_a_tiff_is_alpha_if_it_says_so(layout, planes, band, channels, dtype):
    colours, alpha = PHOTO[..., :channels] / 255, PHOTO[::-1, :, :1] / 255
    values = np.dstack([colours * alpha if band == "assocalpha" else colours, alpha])
    values = (values * np.iinfo(dtype).max).round().astype(dtype)
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        values if planes == "contig" else values.transpose(2, 0, 1),
        photometric="rgb" if channels == 3 else "minisblack",
        planarconfig=planes,
        extrasamples=[band],
        extratags=[("Orientation", "H", 1, 4)],
        **layout,
    )
    expected = colours if band == "unspecified" else colours * alpha + 1 - alpha
    assert difference(data.decode_image(file.getvalue()), (255 * expected[::-1]).round()) <= 1


def bmp(bits, pixels, compression=0, after=b"", header=40):
    """Of 8 by 2 pixels."""
    if header == 12:
        info = struct.pack("<IHHHH", header, 8, 2, 1, bits)
    else:
        fields = header, 8, 2, 1, bits, compression, len(pixels), 0, 0, 0, 0
        info = struct.pack("<IiiHHIIiiII", *fields)
    start = 14 + len(info + after)
    return b"BM" + struct.pack("<III", start + len(pixels), 0, start) + info + after + pixels


ANY = np.random.default_rng(1).bytes(1024)
BMPS = {
    "OS/2, 1 bit": bmp(1, ANY[:8], after=ANY[:6], header=12),
    "OS/2, 8 bits": bmp(8, ANY[:16], after=ANY[:768], header=12),
    "4 bits": bmp(4, ANY[:8], after=ANY[:64]),
    "a gap": bmp(24, ANY[:48], after=b"ab"),
    "5-5-5": bmp(16, ANY[:32]),
    "5-6-5": bmp(16, ANY[:32], 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
    "an unused byte": bmp(32, ANY[:64]),
    "alpha": bmp(32, ANY[:64], 3, struct.pack("<4I", 255 << 16, 255 << 8, 255, 255 << 24), 56),
    "runs of 8 bits": bmp(8, b"\5a\0\3bcd\0\0\0\x08e\0\1", 1, ANY),
    "runs of 4 bits": bmp(4, b"\4a\0\4bc\0\0\x08e\0\1", 2, ANY[:64]),
}


@pytest.mark.parametrize("kind", BMPS)
def test_bmps_that_pillow_does_not_write_are_decoded_alike(kind):
    assert_decoded_alike(BMPS[kind])
    with pytest.raises(ValueError, match="cut short"):
        data.decode_image(BMPS[kind][:-4])


def test_a_jpeg_may_have_stray_bytes_before_its_end():
    contents = saved(Image.fromarray(PHOTO), "JPEG")
    assert_decoded_alike(contents[:-2] + b"some stray bytes" + contents[-2:])
    with pytest.raises(ValueError, match="damaged"):
        data.decode_image(contents[:-2000] + contents[-2:])


@pytest.mark.skipif("COVEY_TEST_DATA" not in os.environ, reason="COVEY_TEST_DATA is unset")
def test_pngsuite_is_decoded_alike():
    paths = sorted(Path(os.environ["COVEY_TEST_DATA"], "pngsuite").glob("*.png"))
    assert paths
    for path in paths:
        with Image.open(path) as image:
            if image.mode == "I;16":  # which Pillow's conversions would clip
                assert (
                    difference(data.decode_image(path.read_bytes()), np.array(image) / 257) <= 0.5
                )
            else:
                assert_decoded_alike(path.read_bytes())


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("pixels", [PHOTO, NOISE, NOISE[..., :1]], ids=["photo", "noise", "grey"])
def test_resizing_is_within_two_grey_levels(interpolation, pixels):
    sizes = [(1, 1), (97, 40), (30, 131), *np.random.default_rng(1).integers(2, 400, (30, 2))]
    for height, width in sizes:
        size = int(height), int(width)
        expected = Image.fromarray(pixels.squeeze()).resize(
            size[::-1], Image.Resampling[interpolation.upper()]
        )
        found = data.transform_image(pixels, [data.Resize(size, interpolation=interpolation)])
        assert difference(found, expected) <= 2


@pytest.mark.parametrize("size", [31, 32, 33, 64, 224])
def test_scaling_and_cropping_is_torchvisions(size):
    for pixels in PHOTO, NOISE.transpose(1, 0, 2):
        expected = v2.CenterCrop(size)(v2.Resize(size)(Image.fromarray(pixels)))
        assert difference(data.transform_image(pixels, [data.ScaleAndCrop(size)]), expected) <= 2


def affine(angle=0.0, translate=(0, 0), scale=1.0, shear=0.0):
    return lambda image: functional.affine(
        image, angle, translate, scale, shear, InterpolationMode.BILINEAR
    )


COUNTERPARTS = [
    (data.RandomBrightness((0.3, 0.3)), lambda image: functional.adjust_brightness(image, 1.3)),
    (data.RandomContrast((0.4, 0.4)), lambda image: functional.adjust_contrast(image, 1.4)),
    (data.RandomSaturation((0.7, 0.7)), lambda image: functional.adjust_saturation(image, 1.7)),
    (data.RandomHue((0.2, 0.2)), lambda image: functional.adjust_hue(image, 0.2)),
    (data.RandomHue((-0.45, -0.45)), lambda image: functional.adjust_hue(image, -0.45)),
    (data.RandomGamma((-0.3, -0.3)), lambda image: functional.adjust_gamma(image, 0.7)),
    (data.RandomRotation((25, 25)), affine(angle=-25)),
    (data.RandomShear((12, 12)), affine(shear=12)),
    (data.RandomZoom((-0.2, -0.2)), affine(scale=0.8)),
    (data.RandomShift((0.1, 0.1), (-0.2, -0.2)), affine(translate=(20, -30))),
    (data.Pad((1, 2, 3, 4), "reflect"), v2.Pad((3, 1, 4, 2), padding_mode="reflect")),
]


@pytest.mark.parametrize(("ours", "theirs"), COUNTERPARTS, ids=lambda each: type(each).__name__)
def test_transforms_are_torchvisions_but_for_rounding(ours, theirs):
    expected = theirs(torch.tensor(PHOTO / 255).permute(2, 0, 1)).permute(1, 2, 0).numpy() * 255
    assert difference(data.transform_image(PHOTO, [ours], seed=0), expected) <= 0.55
    floats = data.transform_image(PHOTO / 255, [pickle.loads(pickle.dumps(ours))], seed=0)
    assert difference(255 * floats.clip(0, 1), expected) <= 0.05


def test_random_resized_crops_are_spread_as_torchvisions():
    places = np.dstack(np.mgrid[:60, :90]).astype(np.float32)
    crop = data.RandomResizedCrop(90, interpolation="nearest")
    crops = [data.transform_image(places, [crop], seed) for seed in range(3000)]
    ours = [(*each[0, 0], *(each[-1, -1] - each[0, 0] + 1)) for each in crops]
    torch.manual_seed(0)
    image = torch.empty(3, 60, 90)
    theirs = [v2.RandomResizedCrop.get_params(image, crop.area, crop.ratio) for _ in crops]
    for statistic in np.mean, np.std:
        np.testing.assert_allclose(statistic(ours, axis=0), statistic(theirs, axis=0), atol=1.2)


def test_a_model_predicts_for_a_list_of_files_in_its_order(tmp_path):
    paths = [tmp_path / "photos" / name / "0.png" for name in "abc"]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        Image.fromarray(PHOTO[40 * number :]).save(path)
    trial = covey.Trial(lambda scope, x: nn.dense(scope / "out", covey.flatten(x), 3))
    source = data.from_pictures(paths, [10, 9, 2], image_size=8)
    assert source.classes == ["2", "9", "10"]
    model = covey.fit([trial], source).model()
    found = model.predict([str(paths[2]), paths[0], paths[2]])
    np.testing.assert_array_equal(found, model.predict(tmp_path / "photos")[[2, 0, 2]])
    assert model.predict([np.zeros((8, 8, 3), np.uint8)]).shape == (1, 3)
    with pytest.raises(covey.Error, match=r"none\.png"):
        model.predict([paths[0], tmp_path / "none.png"])
