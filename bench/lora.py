"""Eight adapters on MiniLM for an epoch of real texts, beside transformers with PEFT.

Covey is timed for its whole command. PEFT gets tokenised batches and a base, and only trains.
"""

import csv
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from measuring import measure
from quotations import LONGEST, MINILM, quotations

CORES = len(os.sched_getaffinity(0))
TEXTS, BATCH, RANK = 512, 32, 8
RATES = [1e-4 * 1.5**step for step in range(8)]
LEAST_SPEEDUP, MOST_MEMORY = 1.5, 1.5

CONFIG = f"""
[data]
train = "texts.csv"
text = "text"
target = "topic"
[model]
weights = "{MINILM}"
lora = {{ rank = {RANK}, alpha = 16, targets = ["query", "value"] }}
[train]
epochs = 1
batch_size = {BATCH}
[sweep.grid]
"train.learning_rate" = {RATES}
"""


def train_in_peft(rates: list[float], threads: int, by_length: bool) -> float:
    import peft  # noqa: PLC0415
    import torch  # noqa: PLC0415
    import transformers  # noqa: PLC0415

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    pairs = quotations(TEXTS)
    topics = sorted({topic for _, topic in pairs})
    if by_length:
        pairs.sort(key=lambda pair: len(tokenizer.tokenize(pair[0])))
    batches = []
    for first in range(0, TEXTS, BATCH):
        texts, own = zip(*pairs[first : first + BATCH], strict=True)
        inputs = tokenizer(
            list(texts), padding=True, truncation=True, max_length=LONGEST, return_tensors="pt"
        )
        batches.append({**inputs, "labels": torch.tensor([topics.index(each) for each in own])})
    random.Random(0).shuffle(batches)
    seconds = 0.0
    for rate in rates:
        base = transformers.AutoModelForSequenceClassification.from_pretrained(
            MINILM, num_labels=len(topics)
        )
        model = peft.get_peft_model(
            base, peft.LoraConfig(task_type="SEQ_CLS", r=RANK, lora_alpha=16)
        ).train()
        optimizer = torch.optim.Adam(
            [each for each in model.parameters() if each.requires_grad], rate, fused=True
        )
        began = time.perf_counter()
        for batch in batches:
            model(**batch).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        seconds += time.perf_counter() - began
    return seconds


def time_peft(processes: int, by_length: bool, rates: list[float]) -> float:
    shares = [
        (rates[first::processes], CORES // processes, by_length) for first in range(processes)
    ]
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        return max(pool.starmap(train_in_peft, shares))


def time_covey(command: str, folder: Path, *changes: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        return measure(
            [command, "train", str(folder / "config.toml"), "--out", out, "--quiet", *changes]
        )


def main(command: str, repeats: int) -> None:
    import covey  # noqa: PLC0415

    covey.models.Pretrained(MINILM)  # Downloads it.
    print(
        f"{len(RATES)} adapters, {TEXTS} texts, {CORES} cores, beside PEFT {version('peft')}",
        flush=True,
    )
    most = min(CORES, len(RATES))
    processes = min((1, most), key=lambda count: time_peft(count, True, RATES[:most]))
    shuffled = time_peft(processes, False, RATES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.toml").write_text(CONFIG)
        with (folder / "texts.csv").open("w") as file:
            csv.writer(file).writerows([("text", "topic"), *quotations(TEXTS)])
        _, alone = time_covey(command, folder, "--set", f"train.learning_rate={RATES[0]}")
        turns = [
            (time_peft(processes, True, RATES), *time_covey(command, folder))
            for _ in range(repeats)
        ]
    peer, own, peak = map(statistics.median, zip(*turns, strict=True))
    print(f"  PEFT in {processes} processes")
    print(f"    on shuffled batches, as Covey has them, once: {shuffled:.1f} s")
    print(f"    on batches of like lengths, the median of {repeats} in turn: {peer:.1f} s")
    print(f"  Covey: {own:.1f} s, {peak / 1e6:.0f} MB")
    for name, ratio, target, is_met in (
        ("as fast", peer / own, LEAST_SPEEDUP, peer / own >= LEAST_SPEEDUP),
        ("one adapter's memory", peak / alone, MOST_MEMORY, peak / alone <= MOST_MEMORY),
    ):
        print(f"    {ratio:.2f}x {name}; {target}x is {'met' if is_met else 'MISSED'}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
