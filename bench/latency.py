"""Times single predictions while jobs train on the same pool, and how those share it."""

import time

import numpy as np

import covey
from covey import nn

IMAGES = "/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz"
REQUESTS = 3000


def mlp(scope: covey.Scope, x: covey.Value) -> covey.Value:
    x = nn.dense(scope / "hidden", covey.flatten(x), 128, activation="relu")
    return nn.dense(scope / "out", nn.dropout(scope / "drop", x, 0.2), 10)


def microseconds(model: covey.Model, x: np.ndarray, pool: covey.Pool) -> str:
    """Percentiles of requests that come a millisecond apart."""
    times = []
    for _ in range(REQUESTS):
        time.sleep(0.001)
        began = time.perf_counter()
        model.predict(x, pool=pool)
        times.append(time.perf_counter() - began)
    return "".join(f"{1e6 * each:8.0f}" for each in np.percentile(times, (50, 99, 99.9)))


def main() -> None:
    source, pool = covey.data.open(IMAGES), covey.Pool()
    model = covey.start(pool, covey.Trial(mlp), source).wait().model()
    print(f"latency of predict in microseconds, on {pool.workers} cores")
    print("  jobs  rows  median     99%   99.9%   thousands of samples that each job trained on")
    for count in (0, pool.workers, 4 * pool.workers):
        for rows in (1, 128):
            trial = covey.Trial(mlp, epochs=1000)
            jobs = [covey.start(pool, trial, source) for _ in range(count)]
            times = microseconds(model, source.read(0, rows)["x"], pool)
            shares = " ".join(str(job.progress().samples // 1000) for job in jobs)
            print(f"  {count:4} {rows:5}{times}   {shares}", flush=True)
            del jobs


if __name__ == "__main__":
    main()
