"""Convolutions of random shapes, which take each of Covey's ways, against PyTorch in doubles."""

import numpy as np
import pytest
import torch

import covey


@pytest.mark.parametrize("seed", range(60))
def test_values_and_gradients_match_on_any_number_of_threads(seed):
    random = np.random.default_rng(seed)
    kernel, stride = int(random.choice([1, 3, 3, 3, 5, 5, 7])), int(random.choice([1, 1, 1, 2]))
    inputs, outputs = (int(each) for each in random.choice([3, 16, 24, 33, 64, 130, 260], 2))
    height, width = (int(each) for each in random.integers(kernel, 34, 2))
    top, bottom, left, right = padding = random.integers(0, kernel + 1, 4).tolist()
    x = random.normal(size=(random.integers(1, 7), height, width, inputs)).astype(np.float32)
    weight = random.normal(size=(kernel, kernel, inputs, outputs)).astype(np.float32)

    images, filters = (
        torch.tensor(each, dtype=torch.double, requires_grad=True) for each in (x, weight)
    )
    padded = torch.nn.functional.pad(images.permute(0, 3, 1, 2), (left, right, top, bottom))
    expected = (
        torch.conv2d(padded, filters.permute(3, 2, 0, 1), stride=stride).permute(0, 2, 3, 1) + 1
    )
    factors = random.normal(size=expected.shape).astype(np.float32)
    (expected * torch.tensor(factors)).sum().backward()

    graph = covey.Graph()
    values = [graph.constant(x), graph.constant(weight)]
    y = covey.conv2d(*values, stride=stride, padding=padding) + 1
    wanted = [y, *covey.gradients(covey.sum(y * graph.constant(factors)), values)]
    alone, shared = (covey.Session(graph, threads=threads).run(wanted) for threads in (1, 3))
    for ours, again, theirs in zip(
        alone, shared, (expected, images.grad, filters.grad), strict=True
    ):
        np.testing.assert_array_equal(ours, again)
        assert np.abs(ours - theirs.detach().numpy()).max() < 1e-5 * theirs.abs().max().item()
