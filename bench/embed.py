"""MiniLM on real texts, beside ONNX Runtime on batches sorted by length. Both tokenise."""

import os
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray
from onnxruntime.transformers.optimizer import optimize_model
from quotations import LONGEST, MINILM, quotations

import covey

CORES = len(os.sched_getaffinity(0))
TEXTS, TARGET = 5000, 1.3

Embed = Callable[[list[str]], NDArray[np.float32]]


def in_onnx_runtime(
    session: onnxruntime.InferenceSession,
    tokenizer: tokenizers.Tokenizer,
    batch: int,
    texts: list[str],
) -> NDArray[np.float32]:
    ids = [each.ids for each in tokenizer.encode_batch_fast(texts)]
    order = np.argsort([len(each) for each in ids])
    result = np.empty((len(texts), 384), np.float32)
    for first in range(0, len(texts), batch):
        rows = order[first : first + batch]
        padded = np.zeros((len(rows), len(ids[rows[-1]])), np.int64)
        for place, row in enumerate(rows):
            padded[place, : len(ids[row])] = ids[row]
        mask = np.int64(padded > 0)
        feed = {"input_ids": padded, "attention_mask": mask, "token_type_ids": 0 * padded}
        result[rows] = (np.float32(mask)[:, None] @ session.run(None, feed)[0])[:, 0]
    result /= np.linalg.norm(result, axis=1, keepdims=True)
    return result


def peers(folder: Path) -> dict[str, Embed]:
    exported = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    optimize_model(exported, "bert", num_heads=12, hidden_size=384).save_model_to_file(
        str(folder / "fused.onnx")
    )
    tokenizer = tokenizers.Tokenizer.from_pretrained(MINILM)
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    sessions = {
        name: onnxruntime.InferenceSession(path, options)
        for name, path in (
            ("as exported", exported),
            ("with fused attention", folder / "fused.onnx"),
        )
    }
    return {
        f"{name}, batches of {batch}": partial(in_onnx_runtime, session, tokenizer, batch)
        for name, session in sessions.items()
        for batch in (4, 8, 16, 32, 64)
    }


def seconds_of(embed: Embed, texts: list[str]) -> float:
    time.sleep(0.1)  # Until the other's threads have stopped spinning.
    began = time.perf_counter()
    embed(texts)
    return time.perf_counter() - began


def main(repeats: int) -> None:
    warnings.simplefilter("ignore")
    texts = [text for text, _ in quotations(TEXTS)]
    model = covey.models.Pretrained(MINILM).model()
    tokens = sum(len(model.tokenizer().encode(text)) for text in texts)
    with tempfile.TemporaryDirectory() as folder:
        theirs = peers(Path(folder))
    trials = [{name: seconds_of(theirs[name], texts[:1000]) for name in theirs} for _ in range(2)]
    fastest = sorted(theirs, key=lambda name: min(each[name] for each in trials))[:2]
    difference = np.abs(model.predict(texts[:100]) - theirs[fastest[0]](texts[:100])).max()
    programs = [model.predict, *(theirs[name] for name in fastest)]
    turns = [[seconds_of(program, texts) for program in programs] for _ in range(repeats)]
    own, *others = map(statistics.median, zip(*turns, strict=True))
    peer = min(others)
    print(
        f"MiniLM on {TEXTS:,} texts, {tokens:,} tokens, {CORES} cores; medians of {repeats} in turn"
    )
    for name, seconds in zip(fastest, others, strict=True):
        print(f"  ONNX Runtime {onnxruntime.__version__}, {name}: {seconds:.2f} s")
    print(f"  Covey: {own:.2f} s, within {difference:.0e} of it")
    print(
        f"  {peer / own:.2f}x as fast; {TARGET}x is {'met' if peer / own >= TARGET else 'MISSED'}"
    )


if __name__ == "__main__":
    main(int(sys.argv[2]))
