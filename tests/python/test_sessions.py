"""Creating and restoring sessions, and what they share: iterators, queues, pools and threads."""

import gc
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import covey
from covey import data, nn
from support import banded_images, run, script, small_model

FIELDS = [data.Field("x", "f32")]


def build(seed=0, **options):
    """A session that trains `small_model` on its own iterator, and its step."""
    graph = covey.Graph()
    batches = (
        data.from_arrays(*banded_images())
        .batch(32, epochs=0, shuffle=True)
        .prefetch_to_device("cpu", 2)
    )
    inputs, net = batches.inputs(graph.scope()), graph.scope("net")
    logits = small_model(net.training(), covey.cast(inputs["x"], "f32") / 255)
    loss = nn.cross_entropy(logits, inputs["y"])
    update = nn.minimize(graph.scope("adam"), nn.Adam(), loss, net.parameters())
    return covey.Session(graph, seed=seed, connections=[(inputs, batches)], **options), update


def bits(weights):
    return {name: array.tobytes() for name, array in weights.items()}


def train(seed, between=lambda step: step()):
    session, update = build(seed)
    for _ in range(20):
        between(lambda: session.run(updates=update))
    return bits(session.weights())


def test_eight_threads_with_the_same_names_each_get_the_bits_that_they_get_alone():
    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(train, range(8)))
    assert together == [train(seed) for seed in range(8)]
    assert together[0] != together[1]


def test_a_session_that_moves_between_threads_is_unaffected():
    def on_a_new_thread(step):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(step).result()

    assert train(3, on_a_new_thread) == train(3)


def test_restoring_takes_models_files_dicts_and_chains(tmp_path):
    model = covey.fit([covey.Trial(small_model)], banded_images())[0].model()
    session, _ = build()
    with pytest.raises(covey.DataError, match='try the prefix "net"'):
        session.restore(model)
    np.savez(tmp_path / "bias.npz", **{"net/out/bias": [1, 2, 3]})
    chain = covey.Weights(model, prefix="net").then(
        covey.Weights(tmp_path / "bias.npz", ignore="adam")
    )
    assert len(session.restore(chain).restored) == 4
    session.save(tmp_path / "all.safetensors")
    weights = build(1, start_from=tmp_path / "all.safetensors")[0].weights()
    assert weights["net/out/bias"].tolist() == [1, 2, 3]
    np.testing.assert_array_equal(weights["net/conv/weight"], model.weights()["conv/weight"])
    assert session.restore({"net/out/bias": np.zeros(3), "z": 1}, partial=True).unused == ["z"]


def test_fit_takes_creators(tmp_path):
    def weights(**options):
        trial = covey.Trial(small_model, seed=4)
        return bits(covey.fit([trial], banded_images(), **options)[0].model().weights())

    profiler, seen = covey.Profiler(), []
    own = partial(covey.Session, device="cpu")
    for adapter in (
        covey.check_numerics,
        profiler,
        lambda session: seen.append(session) or session,
    ):
        own = covey.adapt_session(own, adapter)
    assert weights(session_creator=own) == weights()
    assert weights(session_creator=covey.new_session(seed=0)) != weights()
    assert weights(session_creator=covey.reuse_session(seen[0])) != weights()
    assert covey.new_session(threads=3)(covey.Graph(), seed=2).pool.workers == 3
    profiler.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(events) == sum(each.calls for each in profiler.times()) > 0
    with pytest.raises(TypeError, match=r"must return a covey\.Session"):
        covey.adapt_session(own, lambda _: None)(covey.Graph())


def test_an_initializer_that_can_block_warns_and_obeys_the_timeout():
    graph, queue = covey.Graph(), data.Queue(FIELDS, 1)
    inputs = queue.inputs(graph.scope())
    graph.scope().variable("centre", (), lambda *_: covey.mean(inputs["x"]))
    with (
        pytest.warns(RuntimeWarning, match="centre depends on.*a queue"),
        pytest.raises(TimeoutError),
    ):
        covey.Session(graph, connections=[(inputs, queue)], timeout=0.01)
    queue.push({"x": [1, 3]})
    warnings = []
    session = covey.Session(graph, connections=[(inputs, queue)], on_warning=warnings.append)
    assert (session.weights()["centre"], len(warnings)) == (2, 1)


def test_runs_pull_from_generators_and_push_to_queues():
    graph, queue = covey.Graph(), data.Queue(FIELDS, 5)
    numbers = data.generate(FIELDS, ({"x": [i]} for i in range(3))).prefetch(2)
    inputs = numbers.inputs(graph.scope())
    session = covey.Session(graph)
    session.connect(inputs, numbers)
    for _ in range(3):
        session.run(pushes=[(queue, {"x": inputs["x"] * 2})])
    with pytest.raises(EOFError):
        session.run(inputs["x"])
    queue.close()
    assert [batch["x"].item() for batch in queue] == [0, 2, 4]
    broken = data.generate(FIELDS, lambda: (yield 1))
    for taker in (broken, broken.prefetch(1)):
        with pytest.raises(TypeError, match="expected a dict of arrays"):
            taker.next()


def test_closing_frees_a_generator_that_refers_to_its_owner_and_heeds_its_stop():
    class Loader:
        def __init__(self):
            self.queue = data.Queue(FIELDS, 1)
            self.batches = data.generate(FIELDS, self.forward).map(lambda batch: batch).prefetch(2)

        def forward(self, stop):
            while True:
                yield self.queue.next(stop=stop)

    loader = Loader()
    with loader.batches as batches:
        loader.queue.push({"x": [3]})
        assert next(batches)["x"] == 3
    alive = weakref.ref(loader)
    del loader
    gc.collect()
    assert alive() is None


def test_a_stop_ends_a_wait():
    stop = covey.StopSource()
    threading.Timer(0.02, stop.request_stop).start()
    with pytest.raises(covey.StoppedError):
        data.Queue(FIELDS, 1).next(stop=stop)


def test_jobs_share_a_pool_and_can_be_cancelled():
    pool, images = covey.Pool(1), banded_images()
    endless = covey.start(pool, covey.Trial(small_model, epochs=10**7), images)
    trial = covey.Trial(small_model, start_from=endless.snapshot())
    result = covey.start(pool, trial, images, validation=0.25).wait()
    assert result.metrics == covey.fit([trial], images, validation=0.25)[0].metrics
    with pytest.raises(TimeoutError):
        endless.wait(timeout=0.01)
    endless.cancel()
    assert endless.wait().status == covey.Status.unfinished
    assert endless.has_ended()
    assert endless.progress().samples > 0


PRODUCERS = """
    import itertools, os, signal, threading, time
    from covey import data
    fields = [data.Field("x", "f32")]
    numbers = lambda: data.generate(fields, ({"x": [i]} for i in itertools.count()))
    same = covey.CustomOp("same", lambda x: x, lambda x, y, gradient: gradient)
    trial = covey.Trial(lambda s, x: same(small_model(s, x)), epochs=10**7)
"""


def test_dropping_what_has_a_thread_in_python_neither_hangs_nor_leaves_it(tmp_path):
    code = """
    threads = lambda: len(os.listdir("/proc/self/task"))
    before = threads()
    for _ in range(30):
        graph, iterator = covey.Graph(), numbers().prefetch(10**6)
        session = covey.Session(graph, connections=[(iterator.inputs(graph.scope()), iterator)])
        job = covey.start(covey.Pool(2), trial, banded_images())
        iterator.next(), job.snapshot()
        del iterator, session, job
    while threads() > before:
        time.sleep(0.01)
    """
    run(*script(tmp_path, PRODUCERS + code), timeout=60)


@pytest.mark.parametrize("delay", [0, 0.05])
def test_exit_with_jobs_and_producers_at_work_is_clean(tmp_path, delay):
    (tmp_path / "slow.py").write_text(
        "import time, covey\n"
        "batches = iter(lambda: time.sleep(0.02) or {'x': [1]}, None)\n"
        "op = covey.CustomOp('slow', lambda x: time.sleep(0.02) or x, lambda x, y, g: g)\n"
    )
    code = f"""
    from slow import batches, op  # Unlike this script's, they do not keep `kept` alive.
    trial = covey.Trial(lambda s, x: op(small_model(s, x)), epochs=10**7)
    kept = [data.generate(fields, batches).prefetch(10**6)]
    kept += [covey.start(covey.Pool(2), trial, banded_images())]
    del trial, same
    time.sleep({delay})
    """
    run(*script(tmp_path, PRODUCERS + code), timeout=60)


def test_ctrl_c_ends_a_wait_and_a_forked_child_is_told_of_the_missing_thread(tmp_path):
    code = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    iterator = data.Queue(fields, 1).prefetch(1)
    job = covey.start(covey.Pool(1), covey.Trial(small_model, epochs=10**7), banded_images())
    try:
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        iterator.next()
    except KeyboardInterrupt:
        print("interrupted", flush=True)
    if os.fork() == 0:
        del job
        try:
            iterator.next()
        except covey.Error as error:
            print(error)
    else:
        assert os.wait()[1] == 0
    """
    lines = run(*script(tmp_path, PRODUCERS + code), timeout=60).splitlines()
    assert lines[0] == "interrupted"
    assert "does not survive fork" in lines[1]
