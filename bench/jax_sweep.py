"""The workload "sweep" in JAX: one `scan` over an epoch for each model, or a `vmap` of that."""

import argparse
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from peer_sweep import BATCH, HIDDEN, Stack, main, read_data

from steps.in_jax import first_state, update
from steps.work import Work


def prepare(stacks: list[Stack], options: argparse.Namespace) -> Callable[[], float]:
    work = Work("small", BATCH, HIDDEN, precision="bf16" if options.bf16 else "f32")
    images, labels = jax.device_put(read_data())
    batches = (images.astype(jnp.bfloat16) if options.bf16 else images, labels)

    def epoch(rate: Any, seed: Any, batches: Any) -> Any:
        state, losses = jax.lax.scan(
            lambda state, batch: update(work, state, batch, rate, seed),
            first_state(work, images.shape[-1], seed),
            batches,
        )
        return state, losses.mean()

    is_stacked = options.stack > 1
    settings = [
        tuple(map(jnp.array, zip(*stack, strict=True) if is_stacked else stack[0]))
        for stack in stacks
    ]
    function = jax.jit(jax.vmap(epoch, (0, 0, None)) if is_stacked else epoch)
    compiled = function.lower(*settings[0], batches).compile()
    return lambda: sum(float(compiled(*each, batches)[1].sum()) for each in settings)


if __name__ == "__main__":
    main(prepare)
