"""A step of resnet20 on one rank and on two, each of one core, beside DistributedDataParallel."""

import importlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import covey
from covey import nn
from steps.in_covey import make_step, resnet20
from steps.work import CLASSES, STANDARD, Step

WORK = STANDARD["resnet20"]
SHARDS, STEPS, TARGET = 2, 20, 1.7


def in_covey(shards: int) -> Step:
    graph = covey.Graph()
    x, y = graph.input("x", "f32", (None, 32, 32, 3)), graph.input("y", "i32", (None,))
    net = graph.scope("net")
    loss = nn.cross_entropy(
        nn.dense(net / "out", resnet20(net.training(), x, WORK.width), CLASSES), y
    )
    update = nn.minimize(graph.scope("adam"), nn.Adam(), loss, net.parameters())
    group = covey.ProcessGroup()
    session = covey.Session(graph, threads=1, target=group, shards=shards)
    own = group.own_rows(WORK.batch, shards)
    feeds = itertools.cycle([{x: images[own], y: labels[own]} for images, labels in WORK.batches()])
    return lambda: session.run(loss, next(feeds), updates=update)


def in_torch(rank: int, ranks: int, folder: str) -> Step:
    torch = importlib.import_module("torch")
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    layers = importlib.import_module("steps.in_torch").LAYERS[WORK.kind](WORK.width)
    network = torch.nn.Sequential(*layers).to(memory_format=torch.channels_last)
    if ranks > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        torch.distributed.init_process_group(
            "gloo", f"file://{folder}/store", rank=rank, world_size=ranks
        )
        network = torch.nn.parallel.DistributedDataParallel(
            network, gradient_as_bucket_view=True, broadcast_buffers=False
        )
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    batches = itertools.cycle(
        [
            (
                torch.from_numpy(x).chunk(ranks)[rank].permute(0, 3, 1, 2),
                torch.from_numpy(y).chunk(ranks)[rank].long(),
            )
            for x, y in WORK.batches()
        ]
    )

    def step() -> None:
        x, y = next(batches)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x), y).backward()
        optimizer.step()

    return step


def be_a_rank(framework: str, folder: str) -> None:
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{key}"]) for key in ("RANK", "SIZE"))
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    if framework == "torch":
        step = in_torch(rank, ranks, folder)
    elif framework == "apart":
        step = make_step(replace(WORK, batch=WORK.batch // ranks), 1, Path(folder))
    else:
        step = in_covey(int(framework))
    seconds = []
    for _ in range(STEPS):
        began = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - began)
    Path(folder, f"{rank}.seconds").write_text(str(statistics.median(seconds)))


def seconds_of(framework: str, ranks: int) -> float:
    """Both frameworks' ranks talk over TCP, as they would between machines."""
    launcher = [
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
        "-n",
        str(ranks),
    ]
    over_tcp = [
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "self,tcp",
        "--mca",
        "btl_tcp_if_include",
        "lo",
    ]
    with tempfile.TemporaryDirectory() as folder:
        words = [
            *launcher,
            *over_tcp,
            sys.executable,
            "-Wignore",
            str(Path(__file__)),
            "rank",
            framework,
            folder,
        ]
        subprocess.run(words, check=True)
        return max(float(path.read_text()) for path in Path(folder).glob("*.seconds"))


def main(repeats: int) -> None:
    kinds = [("1", 1), (str(SHARDS), 1), (str(SHARDS), 2), ("apart", 2), ("torch", 1), ("torch", 2)]
    turns = [[seconds_of(*kind) for kind in kinds] for _ in range(repeats)]
    whole, one, two, apart, peer_one, peer_two = (
        1000 * statistics.median(each) for each in zip(*turns, strict=True)
    )
    gain = min(whole, one) / two
    print(f"resnet20, batch {WORK.batch}, ms a step, as medians of {repeats} runs in turn")
    print(f"  Covey     one rank {whole:.0f}, or in {SHARDS} shards {one:.0f}; two ranks {two:.0f}")
    print(f"            two processes with half a batch each, which exchange nothing {apart:.0f}")
    print(
        f"  PyTorch   one rank {peer_one:.0f}; two ranks {peer_two:.0f}: {peer_one / peer_two:.2f}x"
    )
    print(
        f"  two ranks are {gain:.2f}x as fast; {TARGET}x is {'met' if gain >= TARGET else 'MISSED'}"
    )


if __name__ == "__main__":
    if sys.argv[1] == "rank":
        be_a_rank(*sys.argv[2:4])
    else:
        main(int(sys.argv[2]))
