"""Covey in one process with PyTorch, and in a notebook."""

import sys

import nbclient
import nbformat
import numpy as np
import pytest
import torch

import covey
from support import run, script

COVEY = """
import covey, hashlib
from support import banded_images, small_model
model = covey.fit([covey.Trial(small_model, epochs=2)], banded_images())[0].model()
print(hashlib.sha256(model.to_bytes()).hexdigest())
"""

TORCH = """
import torch
torch.set_num_threads(3)
x = torch.ones(8, 8, 32, 32, requires_grad=True)
torch.nn.functional.conv2d(x, torch.ones(8, 8, 3, 3)).sum().backward()
assert x.grad.max() == 72
"""

TORCH_IS_UNTOUCHED = """
assert torch.get_num_threads() == 3
assert torch.tensor(1e-20) * 1e-20 > 0
"""


@pytest.mark.parametrize(
    "parts",
    [[TORCH, COVEY, TORCH_IS_UNTOUCHED, TORCH], [COVEY, TORCH, COVEY, TORCH_IS_UNTOUCHED]],
    ids=["before", "after"],
)
def test_pytorch_changes_nothing_and_is_not_changed(parts, tmp_path):
    (alone,) = run(*script(tmp_path, COVEY)).split()
    path = f"import sys; sys.path = {sys.path!r}"
    assert set(run(sys.executable, "-c", "\n".join([path, *parts]), timeout=120).split()) == {alone}


def test_pytorchs_tensors_are_taken_without_a_copy():
    tensor = torch.zeros(2, 3, requires_grad=True)
    source = covey.data.from_arrays({"x": tensor})
    tensor.data[1] = 4
    assert torch.from_dlpack(source.read(0, 2)["x"]).equal(tensor)
    strided = covey.data.from_arrays({"x": tensor.double().T})
    np.testing.assert_array_equal(strided.read(0, 3)["x"], [[0, 4]] * 3)


def test_progress_shows_in_a_notebook():
    code = f"import sys; sys.path = {sys.path!r}\n{COVEY}"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbclient.NotebookClient(notebook, timeout=120).execute()
    shown = "".join(output.text for output in notebook.cells[0].outputs if output.name == "stdout")
    assert "\r100%  1/1 done" in shown
