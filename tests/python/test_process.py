"""Covey beside the rest of a process's life: signals, children and exit."""

import signal
import subprocess
import sys

import pytest

from support import run, script


def test_ctrl_c_stops_fit(tmp_path):
    command = script(
        tmp_path,
        """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        trials = [covey.Trial(small_model, epochs=10**7)] * 3
        try:
            covey.fit(trials, banded_images(), on_result=lambda _: print(flush=True))
        except KeyboardInterrupt:
            print(covey.fit([covey.Trial(small_model)], banded_images())[0].status.name)
        """,
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0].split() == ["done"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_can_train_and_predict_after_their_parent_has(tmp_path, method):
    code = f"""
        import multiprocessing
        x, y = banded_images(600)
        pool = covey.Pool(2)

        def train():
            return covey.fit([covey.Trial(small_model)], (x, y), pool=pool)[0].model()

        def child(model):
            return train().predict(x, pool=pool), model.predict(x)

        if __name__ == "__main__":
            model = train()
            with multiprocessing.get_context("{method}").Pool(2) as children:
                answers = children.map(child, [model] * 2)
            print((np.array(answers) == model.predict(x, pool=pool)).all())
        """
    assert run(*script(tmp_path, code), timeout=120) == "True\n"


@pytest.mark.parametrize(
    "work",
    [
        "fit([covey.Trial(small_model, epochs=10**7)] * 3)",
        "fit([covey.Trial(small_model, batch_size=n) for n in range(1, 99)])",
        "model.predict(data[0])",
    ],
)
def test_exit_while_a_daemon_thread_works_is_clean(tmp_path, work):
    code = f"""
        import threading, time
        data = banded_images()
        fit = lambda trials: covey.fit(trials, data, progress=False)
        model = fit([covey.Trial(small_model)])[0].model()

        def forever():
            while True:
                {work}

        threading.Thread(target=forever, daemon=True).start()
        time.sleep(float(sys.argv[1]))
        sys.exit(7)
        """
    for delay in ("0.002", "0.02", "0.1", "0.3"):
        done = subprocess.run(
            [*script(tmp_path, code), delay], capture_output=True, timeout=60, check=False
        )
        assert (done.returncode, done.stderr) == (7, b"")


def test_the_command_keeps_its_exit_status():
    done = subprocess.run(
        [sys.executable, "-m", "covey", "trian"], capture_output=True, check=False
    )
    assert done.returncode == 2
    assert b'did you mean "train"?' in done.stderr
