"""A GAN that learns a ring of points: two optimizers, each on its own part of one graph."""

import numpy as np

import covey
from covey import nn

BATCH = 256


def mlp(scope: covey.Scope, x: covey.Value, outputs: int) -> covey.Value:
    for _ in range(2):
        x = nn.dense(scope.unique("hidden"), x, 64, activation="leaky_relu")
    return nn.dense(scope / "out", x, outputs)


def loss_if(logits: covey.Value, truth: float) -> covey.Value:
    return nn.binary_cross_entropy(logits, logits.graph.constant(np.full((BATCH, 1), truth)))


graph = covey.Graph()
generator, critic = graph.scope("generator"), graph.scope("critic")
real = graph.input("real", "f32", (BATCH, 2))
fake = mlp(generator, covey.random_normal(graph.scope("noise"), (BATCH, 8)), 2)
on_real = mlp(critic, real, 1)
on_fake = mlp(critic.reusing(), fake, 1)  # the same critic

adam = nn.Adam(2e-3, beta1=0.5)
decay = nn.CosineSchedule(steps=4000)
critic_loss = loss_if(on_real, 1) + loss_if(on_fake, 0)
train_critic = nn.minimize(
    graph.scope("critic_adam"), adam, critic_loss, critic.parameters(), schedule=decay
)
train_generator = nn.minimize(
    graph.scope("generator_adam"), adam, loss_if(on_fake, 1), generator.parameters(), schedule=decay
)

session = covey.Session(graph, seed=1)
random = np.random.default_rng(0)
for _ in range(decay.steps):
    angles = random.uniform(0, 2 * np.pi, BATCH)
    ring = np.stack([np.cos(angles), np.sin(angles)], 1) + random.normal(0, 0.05, (BATCH, 2))
    session.run(inputs={real: ring}, updates=train_critic)
    session.run(updates=train_generator)

points = np.concatenate([session.run(fake) for _ in range(10)])
sectors, _ = np.histogram(np.arctan2(*points.T), 8, (-np.pi, np.pi))
print("points in each eighth of the ring:", *sectors)
print("share of points within 0.15 of it:", np.mean(np.abs(np.hypot(*points.T) - 1) < 0.15))
