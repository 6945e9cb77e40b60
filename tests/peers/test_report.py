"""Headless Chromium opens what `covey report` writes for run folders that are made up here."""

import json
import math
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

METRIC = "validation_accuracy"
RATE = "train.learning_rate"
DASH = "\N{EN DASH}"
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    "<!--<script>",
    "<img src=x onerror='window.ran = 1'>",
    "\"' onfocus=window.ran=1 autofocus &amp; \\",
    "a\u2028b {{data}} ${1} 鳥",
    "__proto__",
    "constructor",
]


def trial(settings, scores, status="done", **more):
    """Its `scores` are those of each epoch, where None stands for NaN."""
    history = [
        {"epoch": i, "steps": 10 * i, METRIC: score, "train_loss": score and 1 / score}
        for i, score in enumerate(scores, 1)
    ]
    best = max(history, key=lambda line: line[METRIC] or 0, default={})
    return {
        "status": status,
        "settings": settings,
        "epochs": len(history),
        "best_epoch": best.get("epoch"),
        "metrics": {name: best[name] for name in best.keys() - {"epoch", "steps"}},
        "error": None,
        "history": history,
    } | more


def write_run(folder, trials, **more):
    """The `trials` come best first, and are numbered from the last."""
    ids = [f"{i:04}" for i in reversed(range(len(trials)))]
    for name, entry in zip(ids, trials, strict=True):
        entry["id"] = name
        if history := entry.pop("history"):
            (folder / "trials" / name).mkdir(parents=True)
            lines = "".join(json.dumps(line) + "\n" for line in history)
            (folder / "trials" / name / "metrics.jsonl").write_text(lines)
    best = ids[0] if trials[0]["status"] == "done" else None
    summary = {"format": 1, "metric": METRIC, "goal": "maximize", "best": best, "baseline": 0.5}
    summary |= {"ranking": ids, "trials": trials[::-1]} | more
    (folder / "results.json").write_text(json.dumps(summary))


def usual_trials():
    return [
        trial({RATE: 1e-3, "units": 128, "optimizer": "adam"}, [0.7, 0.8, 0.9]),
        trial({RATE: 1e-5, "units": 1024, "optimizer": {"type": "sgd"}}, [0.6, 0.7, 0.8]),
        trial({RATE: 1e-4, "units": 96, "optimizer": "adam"}, [0.6, 0.65], "pruned"),
        trial({RATE: 0.1, "optimizer": "adam"}, [], "failed", error="the loss is NaN"),
    ]


def write_folds(folder, settings, metrics=(), **more):
    """Five folds of each of the `settings`, best first, with `metrics` beside the ranking one."""
    trials = [trial(each, [0.8, 0.9], fold=fold) for each in settings for fold in range(5)]
    groups = [
        {"trials": [f"{len(trials) - 5 * place - 5 + fold:04}" for fold in range(5)]}
        | {"status": "done", "settings": each}
        | {"mean": dict.fromkeys([METRIC, *metrics], 0.9 - place / 100)}
        | {"deviation": dict.fromkeys([METRIC, *metrics], 0.0012)}
        for place, each in enumerate(settings)
    ]
    write_run(folder, trials, groups=groups, **more)


def write_diagnostics(folder, **parts):
    diagnostics = {"format": 1, "data": "test", "rows": 100, "is_weighted": False} | parts
    (folder / "diagnostics.json").write_text(json.dumps(diagnostics))


def class_entry(name, recall=0.8):
    scores = {"flagged": 0.3, "precision": 0.6, "recall": recall, "specificity": 0.75, "f1": 0.5}
    return {"name": name, "share": 0.2, "roc_auc": 0.9, "average_precision": 0.7} | {
        "roc": [[0, 0], [0.25, recall], [1, 1]],
        "precision_recall": [[0, 1], [recall, 0.6], [1, 0.2]],
        "calibration": [{"predicted": p, "actual": p, "rows": 50} for p in (0.1, 0.7)],
        "thresholds": [{"threshold": 0.5} | scores, dict.fromkeys(["threshold", *scores])],
    }


def all_diagnostics(names):
    return {
        "classes": [class_entry(name) for name in names],
        "targets": [{"name": name, "points": [[1, 2], [3, 2.5]]} for name in names],
        "quantiles": [{"quantile": 0.1, "below": 0.112}],
        "importance": {"metric": names[0], "rows": 100, "columns": [[name, 1] for name in names]},
    }


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "install Debian's chromium, as `scripts/test peers` does"
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of `tmp_path`, which must never ask for anything or log anything."""
    report = tmp_path / "report.html"
    pages, requests, complaints = [], [], []

    def show(width=1280, compared=(), **options):
        command = Path(os.environ["COVEY_BUILD"]) / "covey"
        words = [*compared, "--out", report] if compared else [tmp_path]
        subprocess.run([command, "report", *words], check=True, cwd=tmp_path)
        page = browser.new_page(offline=True, viewport={"width": width, "height": 1600}, **options)
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(report.as_uri())
        pages.append(page)
        return page

    yield show
    for page in pages:
        page.close()
    assert set(requests) == {report.as_uri()}
    assert complaints == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def ranked_ids(page):
    return texts(page, "#ranking tbody td:nth-child(2)")


def heading(page, name):
    return page.get_by_role("button", name=name, exact=True)


def curves(page):
    return page.locator("#curves svg").first


def setting_chart(page, key):
    return page.locator("#settings figure").filter(has_text=key)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_sweep_shows_its_winner_curves_settings_confusion_and_failures(show, tmp_path):
    confusion = {"data": "test", "classes": ["cat", "dog"], "counts": [[6, 2], [0, 7]]}
    write_run(tmp_path, usual_trials(), confusion=confusion, test={"test_accuracy": 0.875})
    page = show()
    assert texts(page, "h1") == ["Trial 0003 wins"]
    assert texts(page, "#counts") == ["4 trials 2 done 1 pruned 1 failed"]
    assert texts(page, "#scores dt + dd") == ["0.9000", "0.8750"]
    assert texts(page, "#choice dd") == ["0.001", "adam", "128"]
    assert curves(page).locator(".mark").count() == 3
    assert curves(page).locator(".point").count() == 7
    assert centre(curves(page).locator(".cross"))[0] == pytest.approx(
        centre(curves(page).locator(".winner .point").nth(1))[0], abs=1
    )
    assert page.locator("#settings .mark").count() == 3 * 3
    assert texts(page, "#confusion tbody td") == ["6", "2", "75.0%", "0", "7", "100.0%"]
    assert texts(page, "#confusion tfoot td") == ["100.0%", "77.8%"]
    assert texts(page, "#failures dd") == ["the loss is NaN"]


def test_columns_sort_by_mouse_and_keyboard_with_numbers_as_numbers(show, tmp_path):
    write_run(tmp_path, usual_trials())
    page = show()
    heading(page, "units").click()
    assert ranked_ids(page) == ["0001", "0003", "0002", "0000"]
    page.keyboard.press("Enter")
    assert ranked_ids(page) == ["0002", "0003", "0001", "0000"]
    assert texts(page, "[aria-sort=descending]") == ["units"]
    heading(page, RATE).focus()
    page.keyboard.press("Space")
    assert ranked_ids(page) == ["0002", "0001", "0003", "0000"]
    heading(page, "status").click()
    assert ranked_ids(page) == ["0003", "0002", "0000", "0001"]
    heading(page, METRIC).click()
    assert ranked_ids(page) == ["0003", "0002", "0001", "0000"]


def test_the_ranking_needs_no_javascript(show, tmp_path):
    write_run(tmp_path, usual_trials())
    assert ranked_ids(show(java_script_enabled=False)) == ["0003", "0002", "0001", "0000"]


def test_pointing_at_a_curve_or_a_row_lights_the_other(show, tmp_path):
    write_run(tmp_path, usual_trials())
    page = show()
    page.mouse.move(*centre(curves(page).locator(".done .point").last))
    assert texts(page, "tr.lit td:nth-child(2)") == ["0002"]
    assert texts(page, "#tip h3") == ["Trial 0002 (done), epoch 3"]
    page.locator("#ranking tbody tr").nth(2).hover()
    assert curves(page).locator(".lit").get_attribute("class") == "mark pruned lit"


def test_the_menus_choose_the_metric_and_the_colours(show, tmp_path):
    write_run(tmp_path, usual_trials())
    page = show()
    page.get_by_label("Metric").first.select_option("train_loss")
    assert curves(page).get_attribute("aria-label") == "train_loss by epoch"
    page.get_by_label("Colour by").select_option("units")
    assert texts(page, "#curves .legend span") == ["winner", "96", "128", "1024"]


def test_decades_are_evenly_spaced_and_other_values_are_categories(show, tmp_path):
    write_run(tmp_path, usual_trials())
    page = show()
    high, low, middle = (
        centre(setting_chart(page, RATE).locator(f".mark.{status}"))[0]
        for status in ("winner", "done", "pruned")
    )
    assert high - middle == pytest.approx(middle - low, abs=1)
    assert texts(setting_chart(page, "optimizer"), "svg text")[-2:] == ['{"type":"sgd"}', "adam"]


def test_users_text_runs_nothing_and_shows_verbatim(show, tmp_path):
    trials = [trial(dict.fromkeys(HOSTILE, text), [0.6, 0.7]) for text in HOSTILE]
    for entry in trials:
        for scores in (entry["metrics"], *entry["history"]):
            scores.update(dict.fromkeys(HOSTILE, 0.5))
    trials += [trial({}, [], "failed", error=text) for text in HOSTILE]
    size = len(HOSTILE)
    confusion = {"data": HOSTILE[2], "classes": HOSTILE, "counts": [[1] * size] * size}
    test = dict.fromkeys(HOSTILE, 0.5)
    write_run(tmp_path, trials, metric=HOSTILE[0], confusion=confusion, test=test)
    page = show()
    page.get_by_label("Colour by").select_option(index=1)
    page.mouse.move(*centre(curves(page).locator(".winner .point").first))
    for selector in (
        *("#choice dt", "#scores dt", "#ranking th", "#ranking td", "#curves option", "#tip i"),
        *(".legend span", "#settings figcaption", "#confusion th", "#failures dd"),
    ):
        assert set(HOSTILE) <= set(texts(page, selector)), selector
    assert page.title() == f"Covey report: {HOSTILE[0]}"
    assert page.evaluate("window.ran") is None
    assert page.locator("img, [autofocus]").count() == 0
    assert page.locator("script").count() == 2


def test_repeats_share_a_row_with_their_mean_and_deviation(show, tmp_path):
    trials = [trial({RATE: 0.1 * (1 + i // 2)}, [0.9 - i / 10], repeat=i % 2) for i in range(4)]
    groups = [
        {"trials": ids, "status": "done", "settings": {RATE: rate}}
        | {"mean": {METRIC: mean}, "deviation": {METRIC: 0.05}}
        for ids, rate, mean in [(["0000", "0001"], 0.2, 0.65), (["0002", "0003"], 0.1, 0.85)]
    ]
    write_run(tmp_path, trials, groups=groups, winner=["0002", "0003"])
    page = show()
    assert texts(page, "#ranking td:nth-child(5)") == ["0.850 ± 0.050", "0.650 ± 0.050"]
    assert curves(page).locator(".winner").count() == 2
    assert page.locator("#settings .bar").count() == 2


def test_a_huge_outlier_flattens_nothing_until_asked(show, tmp_path):
    write_run(tmp_path, [trial({}, [0.5, 0.7, 0.9]), trial({}, [1e-3, 1e-12, 1e-30])])
    page = show()
    losses = page.locator("#curves svg").last
    assert losses.locator(".winner .line").bounding_box()["height"] > 150
    assert losses.locator(".outlier").count() == 3
    page.locator("#curves").get_by_label("Fit outliers").check()
    assert losses.locator(".outlier").count() == 0


def test_one_epoch_of_one_trial_is_a_point(show, tmp_path):
    write_run(tmp_path, [trial({}, [0.4])])
    page = show()
    assert curves(page).locator(".point").is_visible()
    assert "no better than 0.5000" in page.inner_text("#scores")
    assert texts(page, "h2:visible") == ["Ranking", "Learning curves"]


def test_a_run_that_has_just_begun_has_a_page(show, tmp_path):
    write_run(tmp_path, [trial({RATE: rate}, [], "unfinished") for rate in (0.1, 0.2)])
    page = show()
    assert "No winner" in page.inner_text("h1")
    assert len(ranked_ids(page)) == 2
    assert page.locator("svg").count() == 0


def test_nan_leaves_a_gap_and_a_damaged_history_loses_only_its_curve(show, tmp_path):
    scores = [[0.6, None, 0.8], [0.7], [None]]
    write_run(tmp_path, [trial({RATE: 0.1}, each) for each in scores])
    (tmp_path / "trials" / "0001" / "metrics.jsonl").write_text('{"epoch": 1, "ste')
    page = show()
    assert curves(page).locator(".line").get_attribute("d").count("M") == 2
    assert "No curve for trial 0001" in page.inner_text("#curves")
    assert texts(page, "#ranking td:nth-child(5)") == ["0.8000", "0.7000", "NaN"]


def test_the_dark_scheme_is_dark(show, tmp_path):
    write_run(tmp_path, usual_trials())
    script = r"getComputedStyle(document.body).backgroundColor.match(/\d+/g).map(Number)"
    assert max(show(color_scheme="dark").evaluate(script)) < 50
    assert min(show(color_scheme="light").evaluate(script)) > 200


def test_a_mix_shows_its_scores_and_the_share_of_each_setting(show, tmp_path):
    mix = {"scores": {METRIC: 0.95}, "shares": {"0000": 0.25, "0001": 0.5, "0005": 0.25}}
    settings = [{"name": name} for name in ("wide", "deep", "linear")]
    write_folds(tmp_path, settings, format=2, mix=mix, test={"test_accuracy": 0.875})
    page = show()
    assert texts(page, "h1") == ["A mix of 3 trials from 2 settings wins"]
    assert texts(page, "header dt + dd") == ["0.9500", "0.8750"]
    assert "best setting: 0.9000 ± 0.0012" in page.inner_text("#scores")
    assert texts(page, "#shares span") == ["linear 75.0%", "deep 25.0%"]
    assert texts(page, "#ranking tr.winner .text") == ["deep", "linear"]
    assert texts(page, "#curves .legend span") == ["best setting", "done"]
    heading(page, "share").click()
    assert texts(page, "#ranking td:nth-child(4)") == ["75.0%", "25.0%", DASH]


def test_each_class_has_three_curves_and_thresholds_that_light_them(show, tmp_path):
    write_run(tmp_path, usual_trials())
    write_diagnostics(tmp_path, classes=[class_entry("cat"), class_entry("dog", recall=0.4)])
    page = show()
    page.get_by_label("Class").select_option("dog")
    panel = page.locator(".class:visible")
    assert texts(panel, "b") == ["dog"]
    assert texts(panel, "figcaption") == ["ROC", "Precision and recall", "Calibration"]
    assert panel.locator("svg .curve").count() == 3
    assert texts(panel, "tbody td") == ["30.0%", "60.0%", "40.0%", "75.0%", "0.500", *DASH * 5]
    roc = panel.locator("svg").first
    square, (x, y) = roc.locator(".baseline").bounding_box(), centre(roc.locator(".point"))
    assert (x - square["x"]) / square["width"] == pytest.approx(0.25, abs=0.02)
    assert (y - square["y"]) / square["height"] == pytest.approx(1 - 0.4, abs=0.02)
    page.mouse.move(x, y)
    assert texts(page, "#tip h3") == ["Threshold 0.5"]
    assert texts(panel, "tr.lit th") == ["0.5"]
    assert panel.locator("svg .lit").count() == 2


def test_a_residual_is_the_actual_value_minus_the_predicted_one(show, tmp_path):
    write_run(tmp_path, usual_trials())
    points = [[10, 12], [None, 5], [30, 25]]
    write_diagnostics(tmp_path, targets=[{"name": "price", "points": points}])
    page = show()
    assert page.locator("#targets select").count() == 0
    assert page.locator("#targets .point").count() == 2 * 2
    residuals = page.locator("#targets svg").last
    x, y = max(centre(point) for point in residuals.locator(".point").all())
    assert y < centre(residuals.locator(".baseline"))[1]
    page.mouse.move(x, y)
    assert texts(page, "#tip p") == ["actual30", "predicted25", "residual5"]


def test_diagnostics_with_no_numbers_or_equal_ones_still_have_a_page(show, tmp_path):
    write_run(tmp_path, usual_trials())
    blank = {"roc": [[None, None]], "precision_recall": [], "calibration": [], "share": None}
    targets = [{"name": "constant", "points": [[3, 3]] * 2}, {"name": "none", "points": []}]
    write_diagnostics(tmp_path, classes=[class_entry("yes") | blank], targets=targets)
    page = show()
    assert page.locator("#classes svg").count() == 0
    assert page.locator("#targets .point").count() == 4
    page.get_by_label("Target").select_option("none")
    assert texts(page, "figure .note").count("There are no numbers for this.") == 3 + 2


def test_the_tables_and_bars_of_diagnostics_need_no_javascript(show, tmp_path):
    write_run(tmp_path, usual_trials())
    importance = {"metric": "rmse", "rows": 100, "columns": [["carat", 4], ["cut", -1]]}
    write_diagnostics(tmp_path, **all_diagnostics(["cat", "dog"]) | {"importance": importance})
    page = show(java_script_enabled=False)
    assert page.locator("#classes table:visible").count() == 2
    assert texts(page, "#quantiles td:visible") == ["10.0%", "11.2%"]
    gain, loss = (bar.bounding_box() for bar in page.locator("#importance td div").all())
    assert gain["width"] == pytest.approx(4 * loss["width"], abs=1)
    assert gain["x"] == pytest.approx(loss["x"] + loss["width"], abs=1)


def test_the_names_in_diagnostics_run_nothing_and_show_verbatim(show, tmp_path):
    write_run(tmp_path, usual_trials())
    write_diagnostics(tmp_path, **all_diagnostics(HOSTILE))
    page = show()
    for selector in ("#classes option", "#classes b", "#targets option", "#importance th"):
        assert texts(page, selector) == HOSTILE, selector
    assert page.evaluate("window.ran") is None
    assert page.locator("img, [autofocus]").count() == 0
    assert page.locator("script").count() == 2


MANY_KEYS = {RATE: 0.00123456, "model.layers.hidden.units": 1024, "train.batch_size": 128} | {
    "train.optimizer": {"type": "sgd", "momentum": 0.9}
}


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("setting", [{"name": "piecewise_linear_embeddings"}, MANY_KEYS])
def test_nothing_overflows_a_window_of_1300_pixels(show, tmp_path, setting, count):
    names = ["accuracy", "balanced_accuracy", "average_precision", "loss", "roc_auc"][:count]
    metrics = [f"{data}_{name}" for data in ("train", "validation") for name in names]
    mix = {"scores": dict.fromkeys(metrics[count:], 0.95), "shares": {"0000": 1}}
    write_folds(tmp_path, [setting] * 6, metrics, format=2, mix=mix)
    write_diagnostics(tmp_path, **all_diagnostics(["a_long_name_" * 20, "short"]))
    # A headless browser hides the scroll bars of the page and of the ranking, at 15 pixels each.
    page = show(width=1300 - 2 * 15)
    excess = "nodes => nodes.map(node => node.scrollWidth - node.clientWidth)"
    assert set(page.locator("html, header, section, .scroll").evaluate_all(excess)) == {0}


def write_compared(folder, trials, facts, **more):
    """All its trials have those `facts` in run.json."""
    folder.mkdir()
    write_run(folder, trials, **more)
    entries = [{"epochs": 3, "schedule_epochs": 3, "differs": {}}] * len(trials)
    manifest = {"format": 2, "covey": "0", "first_trial": facts, "trials": entries}
    (folder / "run.json").write_text(json.dumps(manifest))


def test_runs_are_compared_by_winners_curves_and_what_differs(show, tmp_path):
    name = HOSTILE[2]
    facts = {"seed": "1", "train.batch_size": "32", "the validation data": "these"}
    write_compared(tmp_path / "first", usual_trials(), facts)
    second = [trial({RATE: 0.01, "units": 128, "optimizer": "adam"}, [0.8, 0.95])]
    write_compared(tmp_path / name, second, facts | {"train.batch_size": HOSTILE[0]})
    write_compared(tmp_path / "open", [trial({}, [0.5], "unfinished")], facts)
    page = show(compared=["first", name, "open"])
    assert texts(page, "#winners thead th") == ["first", name, "open"]
    assert texts(page, "#winners tbody tr:first-child td") == [
        "trial 0003",
        "trial 0000",
        "none yet",
    ]
    assert texts(page, "#winners .winner") == ["0.9500"]
    assert texts(page, "#differences tbody th") == ["train.batch_size", RATE]
    assert texts(page, "#differences tbody td") == ["32", HOSTILE[0], DASH, "0.001", "0.01", DASH]
    assert curves(page).locator(".mark").count() == 2
    assert set(texts(page, "#curves .legend .status")) == {"first", name}
    assert texts(page, ".influence h2") == ["Settings that mattered most in first"]

    write_compared(tmp_path / "other", usual_trials(), facts | {"the validation data": "those"})
    page = show(compared=["first", "other"])
    assert texts(page, "#winners .winner") == []
    assert "samples that differ" in page.inner_text("#winners")


@pytest.mark.slow
def test_twenty_thousand_trials_and_two_hundred_classes_still_sort_and_draw(show, tmp_path):
    count = 20_000
    draw = random.Random(0)
    trials = [
        trial({RATE: math.exp(draw.uniform(-9, -2))}, [0.5, 0.9 - i / 1e5]) for i in range(count)
    ]
    for entry in trials[1001:]:
        entry["history"] = []  # Never read, and slow to write.
    counts = [[(i == j) * 9 + (i * j % 17 == 1) for j in range(200)] for i in range(200)]
    confusion = {"data": "test", "classes": [f"class {i}" for i in range(200)], "counts": counts}
    write_run(tmp_path, trials, confusion=confusion)
    page = show()
    assert page.locator("#ranking tbody tr").count() == count
    assert curves(page).locator(".mark").count() == 1000
    assert "Only the best 1,000 trials" in page.inner_text("#curves")
    assert page.locator("#confusion tbody td:not(.rate)").count() == 200 * 200
    page.locator("#ranking button").first.click()
    assert page.locator("#ranking tbody td").nth(1).inner_text() == "0000"
