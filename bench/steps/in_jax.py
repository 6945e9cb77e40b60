"""The dense workloads in JAX, each step one `jit` that reuses its buffers."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from steps.work import CLASSES, Step, Work


def loss_of(weights: Any, x: jax.Array, y: jax.Array, key: jax.Array) -> jax.Array:
    for number, (weight, bias) in enumerate(weights):
        x = jax.nn.relu(x) if number > 0 else x
        if number > 0 or len(weights) > 2:
            x = jnp.where(
                jax.random.bernoulli(jax.random.fold_in(key, number), 0.8, x.shape), x / 0.8, 0
            )
        x = x @ weight + bias
    return -jnp.take_along_axis(jax.nn.log_softmax(x), y[:, None], 1).mean()


@partial(jax.jit, donate_argnums=0)
def update(state: Any, x: jax.Array, y: jax.Array) -> tuple[Any, jax.Array]:
    weights, first, second, count = state
    count += 1
    loss, gradients = jax.value_and_grad(loss_of)(
        weights, x, y, jax.random.fold_in(jax.random.key(0), count)
    )
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradients)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradients)
    rate, correction = 1e-3 / (1 - 0.9**count), 1 / jnp.sqrt(1 - 0.999**count)
    weights = jax.tree.map(
        lambda w, m, v: w - rate * m / (jnp.sqrt(v) * correction + 1e-8), weights, first, second
    )
    return (weights, first, second, count), loss


def make_step(work: Work, threads: int, folder: Path) -> Step:
    """JAX takes its number of threads from the cores that the process may use."""
    sizes = [784, *[work.width] * (1 if work.kind == "small" else 2), CLASSES]
    initializer = jax.nn.initializers.glorot_uniform()
    weights = [
        (initializer(jax.random.key(1), shape), jnp.zeros(shape[1]))
        for shape in itertools.pairwise(sizes)
    ]
    state = (weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in range(2)), jnp.int32(0))
    batches = itertools.cycle(jax.device_put(work.batches()))

    def step() -> None:
        nonlocal state
        state, loss = update(state, *next(batches))
        loss.block_until_ready()

    return step
