"""The workload "predict" in ONNX Runtime, on torchvision's ResNet-18 as PyTorch exports it."""

import subprocess
import sys
from pathlib import Path

import onnxruntime

from steps.work import Step, Work

# In a process of its own, so that PyTorch's memory is not counted.
EXPORT = """
import sys, torch, torchvision
x = torch.zeros(int(sys.argv[2]), 3, 224, 224)
network = torchvision.models.resnet18().eval()
torch.onnx.export(network, x, sys.argv[1], input_names=["x"], dynamo=False)
"""


def make_step(work: Work, threads: int, folder: Path) -> Step:
    path = folder / f"resnet18-{work.batch}.onnx"
    if not path.exists():
        subprocess.run(
            [sys.executable, "-Wignore", "-c", EXPORT, path, str(work.batch)], check=True
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    feed = {"x": work.batches()[0][0].transpose(0, 3, 1, 2).copy()}
    return lambda: session.run(None, feed)
