"""Frozen networks that trials share, as a profiler sees them."""

import numpy as np
import pytest

import covey
from covey import data, nn

RANDOM = np.random.default_rng(0)
LENGTHS = RANDOM.integers(1, 30, 70)
IDS = RANDOM.integers(1, 20, (70, 30)) * (np.arange(30) < LENGTHS[:, None])
LABELS = np.arange(70) % 2
SOURCES = {
    "ids": lambda: data.from_arrays(IDS, LABELS),
    "texts": lambda: data.from_texts(
        [" ".join(f"w{n}" for n in row if n) for row in IDS], LABELS.tolist()
    ),
}


def pooled(scope, ids):
    words = nn.dense(scope / "mix", nn.embedding(scope / "words", ids, 30, 8), 8, activation="tanh")
    return nn.masked_average_pool(scope / "pool", words, covey.sequence_length(ids))


def recurrent(scope, ids):
    words = nn.embedding(scope / "words", ids, 30, 8)
    _, state = nn.lstm(scope / "mix", words, 8, lengths=covey.sequence_length(ids))
    return covey.flatten(state)


def with_head(encoder):
    return lambda scope, ids: nn.dense(scope / "out", encoder(scope / "base", ids), 2)


def fit_heads(model, source, weights, seeds, creator=None):
    """Returns the first head's weight, and how often a kernel of the frozen layer ran."""
    profiler = covey.Profiler()
    trials = [
        covey.Trial(
            model, seed=seed, epochs=3, batch_size=8 + seed, start_from=weights, freeze="base"
        )
        for seed in seeds
    ]
    creator = covey.adapt_session(creator or covey.new_session(), profiler)
    results = covey.fit(trials, source, session_creator=creator, progress=False, workers=1)
    calls = min(each.calls for each in profiler.times() if "base/mix" in each.layer)
    return results[0].model().weights()["out/weight"], calls


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("encoder", [pooled, recurrent])
def test_a_frozen_network_on_an_embedding_runs_once_for_all_trials_and_epochs(encoder, kind):
    model, source = with_head(encoder), SOURCES[kind]()
    trained = covey.fit([covey.Trial(model)], source, progress=False).model().weights()
    weights = covey.Weights({name: each.astype("f8") for name, each in trained.items()})
    alone, calls_alone = fit_heads(model, source, weights, [0])
    together, calls_together = fit_heads(model, source, weights, [0, 1, 2, 3])
    apart, calls_apart = fit_heads(model, source, weights, [0], covey.SessionCreator(covey.Session))
    np.testing.assert_array_equal(alone, together)
    np.testing.assert_allclose(alone, apart, atol=1e-6)
    # Apart, it runs for 9 batches in each epoch. Shared, it runs once for 10 groups of 7 rows, and
    # for a short group of each length.
    assert calls_alone == calls_together <= calls_apart * (10 + 4) / (3 * 9)


def test_a_bad_id_stays_with_the_trials_whose_embedding_lacks_it():
    def model(rows):
        def build(scope, ids):
            words = covey.flatten(nn.embedding(scope / "base/words", ids, rows, 4))
            return nn.dense(scope / "out", nn.dense(scope / "base/mix", words, 4), 2)

        return build

    trials = []
    for rows in (10, 30):
        weights = covey.fit([covey.Trial(model(rows))], (IDS % 10, LABELS)).model()
        trials.append(covey.Trial(model(rows), start_from=weights, freeze="base"))
    results = covey.fit(trials, (IDS, LABELS), progress=False)
    assert [each.status.name for each in results] == ["failed", "done"]
