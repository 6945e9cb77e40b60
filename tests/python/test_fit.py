import io
import pickle
import sys
import threading
import traceback

import numpy as np
import pytest

import covey
from covey import nn
from support import BUILD, banded_images, run, small_model

X, Y = banded_images()
ENDLESS = [covey.Trial(small_model, epochs=10**7)]


def sweep(**options):
    trials = [covey.Trial(small_model, optimizer=nn.Adam(rate), epochs=3) for rate in (0, 1e-3)]
    return covey.fit(trials, (X, Y), validation=0.25, **options)


def test_a_sweep_ranks_its_trials_and_goes_into_pandas():
    results = sweep()
    assert [result.index for result in results] == [0, 1]
    assert results.best().index == results[-1].index == 1
    assert [epoch.steps for epoch in results[0].history] == [3, 6, 9]
    assert (results.best().model().predict(X).argmax(axis=1) == Y).mean() > 0.95
    frame = results.to_pandas()
    assert frame.index.tolist() == [1, 0]
    assert frame.loc[1, ["learning_rate", "status"]].tolist() == [1e-3, "done"]
    history = results.to_pandas(history=True)
    assert history.groupby("trial").validation_accuracy.max()[1] == frame.validation_accuracy[1]
    assert repr(results).startswith("rank  trial  learning_rate")


def test_python_and_the_command_give_the_same_bits(tmp_path):
    np.savez(tmp_path / "data.npz", x=X, y=Y)
    (tmp_path / "a.toml").write_text("""
        data = { train = "data.npz", validation = 0.25 }
        train.epochs = 3
        model.layers = [
          { type = "conv2d", name = "conv", filters = 16, kernel = 5, activation = "relu" },
          { type = "flatten" },
          { type = "dropout", name = "drop", rate = 0.2 },
          { type = "dense", name = "out", units = 3 }]""")
    run(BUILD / "covey", "train", "a.toml", "--out", "command", cwd=tmp_path)
    run(sys.executable, "-m", "covey", "train", "a.toml", "--out", "module", cwd=tmp_path)
    covey.train(tmp_path / "a.toml", tmp_path / "function", set=["seed=0"], workers=1)
    expected = sweep(workers=3)[1].model().weights()
    for folder in ("command", "module", "function"):
        np.testing.assert_equal(covey.load(tmp_path / folder).weights(), expected)


def test_a_model_survives_pickling_and_saving(tmp_path):
    model = sweep().best().model()
    model.save(tmp_path)
    for copy in (pickle.loads(pickle.dumps(model)), covey.Model.load(tmp_path)):
        np.testing.assert_array_equal(copy.predict(X, batch_size=128, threads=1), model.predict(X))
        assert copy.evaluate((X, Y)) == model.evaluate({"x": X, "y": Y})
    assert repr(model) == "<Model from x u8 [12, 12, 1] to y f32 [3]>"


def test_a_trial_may_have_several_inputs_or_its_own_loss():
    def objective(scope, inputs):
        total = nn.dense(scope, covey.concat([inputs["a"], inputs["b"]], 1), 1)
        wanted = inputs["a"] - inputs["b"]
        error = {"error": nn.mae(total, wanted)}
        return covey.Objective({"total": total}, nn.squared_error(total, wanted), error)

    a, b = np.random.default_rng(0).normal(size=(2, 64, 1))
    usual = {"optimizer": nn.Sgd(0.1), "epochs": 40}
    results = covey.fit(
        [covey.Trial(objective=objective, **usual)], {"a": a, "b": b}, metric="error"
    )
    found = results[0].model().predict({"a": [[3]], "b": [[1]]})["total"]
    np.testing.assert_allclose(found, [[2]], atol=1e-3)

    trial = covey.Trial(lambda scope, x: nn.dense(scope, x, 1), **usual)
    trial.loss = lambda outputs, targets: covey.mean((outputs - 2 * targets) ** 2)
    np.testing.assert_allclose(
        covey.fit([trial], (a, a))[0].model().predict([[3]]), [[6]], atol=1e-3
    )


class MyError(Exception):
    pass


def broken(*_):
    raise MyError("my own")


@pytest.mark.parametrize(
    "call",
    [
        lambda: covey.fit([covey.Trial(broken)], (X, Y)),
        lambda: covey.fit([covey.Trial(broken), covey.Trial(small_model)], (X, Y))[0].model(),
        lambda: covey.fit(ENDLESS, (X, Y), on_progress=broken),
        lambda: covey.fit(ENDLESS, (X, Y), on_result=broken),
    ],
)
def test_an_exception_in_a_callback_comes_back_with_its_traceback(call):
    with pytest.raises(MyError, match="my own") as caught:
        call()
    assert traceback.extract_tb(caught.tb)[-1].name == "broken"


def test_a_failed_trial_is_reported_and_can_raise_again(capsys):
    results = covey.fit([covey.Trial(broken), covey.Trial(small_model)], (X, Y))
    assert "trial 0 failed: MyError: my own\n" in capsys.readouterr().err
    assert [result.status for result in results] == [covey.Status.failed, covey.Status.done]
    for _ in range(2):
        with pytest.raises(MyError):
            results[0].model()


def test_ctrl_c_while_a_model_is_built_ends_the_whole_sweep():
    def interrupted(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        covey.fit([covey.Trial(small_model), covey.Trial(interrupted)], (X, Y))


def test_another_thread_can_stop_a_sweep():
    stop = covey.StopSource()
    threading.Timer(0.1, stop.request_stop).start()
    assert covey.fit(ENDLESS, (X, Y), stop=stop)[0].status == covey.Status.unfinished


def python_runs_during(compute):
    """Whether this thread gets to run before `compute` returns, when only it can give the turn."""
    order = []
    thread = threading.Thread(target=lambda: (compute(), order.append("computed")))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        order.append("main")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    return order[0] == "main"


def test_the_gil_is_released_while_computing():
    big = covey.random_uniform(covey.Graph().scope(), (1500, 1500))
    product, session = big @ big, covey.Session(big.graph, threads=1)
    model, many = sweep().best().model(), np.tile(X, (100, 1, 1))
    assert python_runs_during(lambda: session.run(product))
    assert python_runs_during(lambda: model.predict(many, threads=1))
    assert not python_runs_during(lambda: sum(range(100_000)))


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_is_redrawn_in_a_terminal_and_plain_elsewhere(monkeypatch, capsys):
    sweep()
    assert capsys.readouterr().err.startswith("100%  2/2 done")
    sweep(progress=False)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys, "stderr", Terminal())
    sweep()
    assert "\r\x1b[J100%  2/2 done" in sys.stderr.getvalue()
    assert sys.stderr.getvalue().count("\n") == 1


def test_data_in_another_form_is_explained():
    with pytest.raises(TypeError, match=r"data is a pair \(x, y\)"):
        covey.fit(ENDLESS, X)


def test_a_share_is_set_aside_by_the_method_that_is_asked_for():
    trial = covey.Trial(small_model)
    scores = {}
    for method in ("random", "stratified"):
        train, validation = covey.data.split((X, Y), 0.25, method=method)
        by_hand = covey.fit([trial], train, validation=validation, progress=False)[0]
        fitted = covey.fit([trial], (X, Y), validation=0.25, split=method, progress=False)[0]
        job = covey.start(covey.Pool(), trial, (X, Y), validation=0.25, split=method)
        assert fitted.metrics == job.wait().metrics == by_hand.metrics
        scores[method] = by_hand.metrics
    assert scores["random"] != scores["stratified"]
