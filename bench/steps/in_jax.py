"""The dense workloads in JAX, each step one `jit` that reuses its buffers."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from steps.work import CLASSES, HIDDEN_LAYERS, Step, Work


def loss_of(weights: Any, x: jax.Array, y: jax.Array, key: jax.Array, work: Work) -> jax.Array:
    drops = work.kind in ("small", "mlp")
    dtype = jnp.bfloat16 if work.precision == "bf16" else jnp.float32
    for number, (weight, bias) in enumerate(weights):
        if number > 0:
            x = jax.nn.relu(x) if drops else jax.nn.gelu(x, approximate=False)
        if drops and (number > 0 or work.kind == "mlp"):
            x = jnp.where(
                jax.random.bernoulli(jax.random.fold_in(key, number), 0.8, x.shape), x / 0.8, 0
            )
        x = jnp.dot(x.astype(dtype), weight.astype(dtype), preferred_element_type="float32") + bias
    return -jnp.take_along_axis(jax.nn.log_softmax(x), y[:, None], 1).mean()


def first_state(work: Work, inputs: int, seed: int = 1) -> Any:
    sizes = [inputs, *[work.width] * HIDDEN_LAYERS[work.kind], CLASSES]
    initializer = jax.nn.initializers.glorot_uniform()
    weights = [
        (initializer(jax.random.key(seed), shape), jnp.zeros(shape[1]))
        for shape in itertools.pairwise(sizes)
    ]
    return (weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in range(2)), jnp.int32(0))


def update(
    work: Work, state: Any, batch: Any, learning_rate: float = 1e-3, seed: int = 0
) -> tuple[Any, jax.Array]:
    weights, first, second, count = state
    count += 1
    key = jax.random.fold_in(jax.random.key(seed), count)
    loss, gradients = jax.value_and_grad(loss_of)(weights, *batch, key, work)
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradients)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradients)
    rate, correction = learning_rate / (1 - 0.9**count), 1 / jnp.sqrt(1 - 0.999**count)
    weights = jax.tree.map(
        lambda w, m, v: w - rate * m / (jnp.sqrt(v) * correction + 1e-8), weights, first, second
    )
    return (weights, first, second, count), loss


def make_step(work: Work, threads: int, folder: Path) -> Step:
    """JAX takes its number of threads from the cores that the process may use."""
    given = work.batches()
    state = first_state(work, given[0][0].shape[1])
    batches = itertools.cycle(jax.device_put(given))
    compiled = jax.jit(partial(update, work), donate_argnums=0)

    def step() -> None:
        nonlocal state
        state, loss = compiled(state, next(batches))
        loss.block_until_ready()

    return step
