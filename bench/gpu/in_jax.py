"""Models stacked by `vmap`, and an epoch as one jitted `scan`."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from gpu.work import RATES, Epoch, Work


def loss_of(
    layers: list[dict[str, Any]], weights: Any, x: jax.Array, y: jax.Array, key: jax.Array
) -> jax.Array:
    remaining = iter(weights)
    for layer in layers:
        match layer["type"]:
            case "conv2d":
                x = jax.lax.conv_general_dilated(
                    x, next(remaining), (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
                ) + next(remaining)
            case "max_pool":
                window = (1, layer["kernel"], layer["kernel"], 1)
                x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")
            case "flatten":
                x = x.reshape(len(x), -1)
            case "dense":
                x = x @ next(remaining) + next(remaining)
            case "dropout":
                kept = 1 - layer["rate"]
                x = jnp.where(jax.random.bernoulli(key, kept, x.shape), x / kept, 0)
        if layer.get("activation") == "relu":
            x = jax.nn.relu(x)
    return -jnp.take_along_axis(jax.nn.log_softmax(x), y[:, None], 1).mean()


def make_epoch(work: Work, device: str) -> Epoch:
    jax.config.update("jax_platforms", device)
    jax.config.update("jax_default_matmul_precision", "highest")
    images, labels = jax.device_put(work.data())
    images = images[..., None] / jnp.float32(255)
    rates = jnp.repeat(jnp.array(RATES), work.seeds)
    gradient_of = jax.value_and_grad(partial(loss_of, work.layers))

    @partial(jax.vmap, in_axes=(0, 0, 0, None, None))
    def update(
        model: Any, rate: jax.Array, key: jax.Array, count: jax.Array, batch: Any
    ) -> tuple[Any, jax.Array]:
        weights, first, second = model
        loss, gradients = gradient_of(weights, *batch, key)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradients)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradients)
        size, correction = rate / (1 - 0.9**count), 1 / jnp.sqrt(1 - 0.999**count)
        weights = jax.tree.map(
            lambda w, m, v: w - size * m / (jnp.sqrt(v) * correction + 1e-8), weights, first, second
        )
        return (weights, first, second), loss

    @partial(jax.jit, donate_argnums=0)
    def train(state: Any, images: jax.Array, labels: jax.Array) -> tuple[Any, jax.Array]:
        def step(state: Any, rows: jax.Array) -> tuple[Any, jax.Array]:
            models, count = state
            keys = jax.random.split(jax.random.fold_in(jax.random.key(0), count), work.models)
            models, losses = update(models, rates, keys, count, (images[rows], labels[rows]))
            return (models, count + 1), losses

        order = jax.random.permutation(jax.random.key(state[1]), work.samples)
        state, losses = jax.lax.scan(step, state, order.reshape(work.steps, -1))
        return state, losses.mean()

    weights = jax.device_put(work.first_weights())
    state = ((weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in range(2))), jnp.int32(1))

    def epoch() -> float:
        nonlocal state
        state, loss = train(state, images, labels)
        return float(loss)

    return epoch
