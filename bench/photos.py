"""Times, on one core: decode a JPEG, random resized crop to 224, flip, normalise.

Run it with MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_ set high, which the peers need.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torchvision import io, transforms
from torchvision.transforms import v2

from covey import data

MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
ROUNDS = 7
TARGET = 2.0

Pass = Callable[[], object]


def write_photos(folder: Path, size: tuple[int, int], count: int) -> list[Path]:
    """Parts of two real photos. Large ones are mosaics, to keep the detail of a camera's files."""
    random = np.random.default_rng(0)
    photos = load_sample_images().images
    paths = [folder / "class" / f"{number}.jpg" for number in range(count)]
    paths[0].parent.mkdir()
    for number, path in enumerate(paths):
        top, left = random.integers(60, size=2)
        margins = (0, size[1]), (0, size[0]), (0, 0)
        pixels = np.pad(photos[number % 2][top:, left:], margins, "symmetric")
        Image.fromarray(pixels[: size[1], : size[0]]).save(path, quality=90)
    return paths


def covey_pass(folder: Path, count: int) -> Pass:
    augment = [data.RandomResizedCrop(224), data.RandomFlip(), data.Normalize(MEAN, DEVIATION)]
    images = data.transform(data.open(folder), augment).batch(1, epochs=0, threads=1)
    return lambda: [len(next(images)["x"]) for _ in range(count)]


def peer_passes(paths: list[Path]) -> dict[str, Pass]:
    classic = transforms.Compose(
        [
            transforms.RandomResizedCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, DEVIATION, inplace=True),
        ]
    )
    # Normalising is much faster with channels first, and scaling to 0..1 can be a part of it.
    tuned = v2.Compose(
        [
            v2.RandomResizedCrop(224, antialias=True),
            torch.Tensor.contiguous,
            v2.RandomHorizontalFlip(),
            torch.Tensor.float,
            v2.Normalize([255 * each for each in MEAN], [255 * each for each in DEVIATION], True),
        ]
    )
    return {
        "torchvision, Pillow": lambda: [len(classic(Image.open(path))) for path in paths],
        "torchvision, io and v2": lambda: [
            len(tuned(io.decode_jpeg(io.read_file(str(path))))) for path in paths
        ],
    }


def compare(size: tuple[int, int], count: int) -> float:
    """Prints images a second of CPU time, and returns Covey's over the best peer's."""
    with tempfile.TemporaryDirectory() as folder:
        paths = write_photos(Path(folder), size, count)
        kilobytes = statistics.mean(path.stat().st_size for path in paths) / 1000
        passes = {"covey": covey_pass(Path(folder), count), **peer_passes(paths)}
        rates: dict[str, list[float]] = {name: [] for name in passes}
        for _ in range(1 + ROUNDS):
            for name, run in passes.items():
                began = time.process_time()
                run()
                rates[name].append(count / (time.process_time() - began))
    medians = {name: statistics.median(each[1:]) for name, each in rates.items()}
    print(f"photos of {size[0]}x{size[1]}, {kilobytes:.0f} kB each, in images a second on one core")
    for name, rate in medians.items():
        print(f"  {name:24}{rate:8.1f}")
    return medians.pop("covey") / max(medians.values())


def main() -> None:
    torch.set_num_threads(1)
    ratio = compare((480, 360), 256)
    print(f"  {ratio:.2f}x the best peer; {TARGET}x is {'met' if ratio >= TARGET else 'MISSED'}")
    print(f"  {compare((4000, 3000), 8):.2f}x the best peer")


if __name__ == "__main__":
    main()
