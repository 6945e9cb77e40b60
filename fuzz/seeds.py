"""Writes a few valid files for each fuzz target whose format is hard to come upon by chance."""

import json
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import lmdb
import numpy as np
import tifffile
import tokenizers
from onnx.backend.test.case.node import collect_testcases
from PIL import Image

import covey
from covey import data, nn

ROOT = Path(__file__).parents[1]
TABLE = (
    'id,size,kind,day,y\n1,1.5,"a,b",2024-01-31,yes\n2,,c,2024-02-01,no\n3,-2e3,c,2024-03-01,no\n'
)

# With the byte by which the target tells which file it is.
TRANSFORMER_FILES: list[tuple[int, dict[str, object]]] = [
    (0, {"model_type": "roberta", "num_hidden_layers": 1, "pad_token_id": 1, "id2label": {0: "a"}}),
    (0, {"model_type": "distilbert", "n_layers": 1, "dim": 8, "n_heads": 2, "activation": "relu"}),
    (0, {"model_type": "dinov2", "num_hidden_layers": 1, "image_size": [8, 8], "patch_size": 4}),
    (1, {"peft_type": "LORA", "base_model_name_or_path": "a/b", "r": 2, "use_rslora": True}),
    (
        2,
        {
            "size": {"shortest_edge": 8},
            "do_center_crop": True,
            "crop_size": 4,
            "image_std": [1, 2, 3],
        },
    ),
    (3, {"pooling_mode": ["max", "cls"], "pooling_mode_mean_tokens": True}),
]


def tokenizer_documents() -> list[str]:
    kinds = (
        tokenizers.BertWordPieceTokenizer,
        tokenizers.ByteLevelBPETokenizer,
        tokenizers.SentencePieceBPETokenizer,
    )
    documents = []
    for tokenizer in (kind() for kind in kinds):
        tokenizer.train_from_iterator([TABLE], vocab_size=60, show_progress=False)
        documents.append(tokenizer.to_str())
    unigram = tokenizers.Tokenizer(
        tokenizers.models.Unigram([("<unk>", 0), ("a", -1), ("ab", -2)], 0)
    )
    return [*documents, unigram.to_str()]


def seed_records(seed: Callable[[str, str], Path], images: data.Source) -> None:
    """Files of records, and the messages that such files hold."""
    data.pack(images, seed("tfrecord", "images.tfrecord"))
    data.pack(images, seed("npz", "images.npz"))
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder, "images.lmdb")
        data.pack(images, packed)
        shutil.copy(packed / "data.mdb", seed("lmdb", "images"))
        with lmdb.open(str(packed), readonly=True) as store, store.begin() as reading:
            seed("datum", "pixels").write_bytes(next(iter(reading.cursor()))[1])
    framed = seed("tfrecord", "images.tfrecord").read_bytes()
    example = framed[12 : 12 + int.from_bytes(framed[:8], "little")]
    seed("example", "images").write_bytes(example + b"####" + example)
    for name, sizes in (("sizes", "0801 1001 1801 2002"), ("shape", "3a05 0a03 010102")):
        seed("mean", name).write_bytes(bytes.fromhex(f"{sizes} 2a08 0000803f 00000040"))


def main(corpus: Path) -> None:
    def seed(target: str, name: str) -> Path:
        (corpus / target).mkdir(parents=True, exist_ok=True)
        return corpus / target / name

    def seed_model(name: str, source: data.Source, outputs: int = 2) -> None:
        trial = covey.Trial(lambda scope, x: nn.dense(scope / "out", covey.flatten(x), outputs))
        with tempfile.TemporaryDirectory() as run:
            model = covey.fit([trial], source, out=run, progress=False).model()
            shutil.copy(Path(run, "trials/0000/checkpoint.safetensors"), seed("checkpoint", name))
        graph, weights = model.to_bytes().split(b"\0", 1)
        seed("model", name).write_bytes(graph)
        if recipe := json.loads(graph)["preparation"].get("images"):
            seed("image_recipe", name).write_text(json.dumps(recipe))
        seed("safetensors", name).write_bytes(weights)
        covey.models.write_onnx(seed("onnx", name), model)

    pixels = np.random.default_rng(0).integers(0, 256, (2, 9, 11, 3), np.uint8)
    picture = Image.fromarray(pixels[0])
    for mode in ("L", "RGB", "CMYK"):
        picture.convert(mode).save(seed("picture", f"{mode}.jpg"), progressive=mode == "RGB")
    for mode in ("1", "P", "LA", "RGB"):
        picture.convert(mode).save(seed("png", f"{mode}.png"))
        for suffix in ("webp", "gif", "bmp", "tiff") if mode != "LA" else ("webp", "tiff"):
            picture.convert(mode).save(seed("picture", f"{mode}.{suffix}"))
    tifffile.imwrite(seed("picture", "tiles.tiff"), pixels[0].astype("u2"), tile=(16, 16))

    images = data.from_arrays(pixels, [0, 1])
    seed_records(seed, images)
    np.save(seed("npy", "pixels.npy"), pixels)
    arrays = np.array([pixels[0, 0], np.ones((2, 3), ">f4").T, np.zeros(0)], dtype=object)
    for protocol in (2, 3, 4):
        seed("pickle", str(protocol)).write_bytes(pickle.dumps(arrays, protocol))
    covey.write_weights(seed("tf_checkpoint", "small.ckpt"), {"a": pixels, "b/c": np.float32(1)})
    seed("tf_checkpoint", "entry").write_bytes(bytes.fromhex("0801 1204 12020802 2808 3500000000"))
    seed("idx", "labels").write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 2, 5, 7]))
    seed("csv", "table").write_text(TABLE)
    seed("vocabulary", "words").write_text("<PAD> 0\ncan't 2\n猫 1\n")
    seed("image_list", "list").write_text("a b.png 1\nc.jpg,cat\n")
    for config in (ROOT / "bench" / "configs").iterdir():
        shutil.copy(config, seed("config", config.name))
    seed_model("table", data.open(seed("csv", "table"), target="y"))
    series = data.open(seed("csv", "table"), target="id", time="day", window=data.Window(1))
    seed_model("series", series, outputs=1)
    seed_model("images", data.transform(images, [data.RandomResizedCrop(4), data.Normalize()]))
    fixed = [data.Resize(8), data.Pad(1), data.ScaleAndCrop(6), data.CenterCrop(4)]
    seed_model("resized", data.transform(images, [*fixed, data.Standardize()]))
    counts = dict.fromkeys(("train_samples", "validation_samples", "best_epoch", "gain"), 2)
    texts = {"name": "a", "status": "own", "metric": "f1", "error": ""}
    scores = {"common_score": None, "score": 0.5}
    seed("groups", "text").write_text(json.dumps(counts | texts | scores))
    dates = [
        "2024-01-31T14:30:15.5+01:00",
        "3/2/98 2:30 PM",
        "1 Feb 2024",
        "%d.%m.%Y %f\n1.2.2024 5",
    ]
    for number, date in enumerate(dates):
        seed("date", str(number)).write_text(date)
    for number, document in enumerate(tokenizer_documents()):
        seed("tokenizer", str(number)).write_text(document)
    for number, (kind, settings) in enumerate(TRANSFORMER_FILES):
        seed("transformer", str(number)).write_text(chr(kind) + json.dumps(settings))
    with np.errstate(all="ignore"):
        cases = collect_testcases()
    for case in cases:
        seed("onnx", case.name).write_bytes(case.model.SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
