"""A model for each value of a column, against plain trials of each group's rows."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from shops import SLOPES, line, shop_table

import covey
from covey import GroupStatus, GroupTraining, data, nn

TABLE = shop_table()
NEW = shop_table(seed=1)


def opened(table, **options):
    return data.from_columns(table, target="sold", per="shop", **options)


def trial(model=line, rate=0.02, epochs=6, **more):
    return covey.Trial(model, optimizer=nn.Adam(rate), epochs=epochs, batch_size=16, **more)


def fit(trials=None, table=TABLE, **options):
    options = {"progress": False} | ({} if "folds" in options else {"validation": 0.25}) | options
    source = table if isinstance(table, data.Source) else opened(table)
    return covey.fit(trials or [trial()], source, **options)


def by_name(model):
    return {group.name: group for group in model.groups()}


def assert_same_weights(model, other):
    assert model.weights().keys() == other.weights().keys()
    for name, weight in model.weights().items():
        np.testing.assert_array_equal(weight, other.weights()[name])


def assert_routes(model, table, **options):
    found = model.predict(table, **options)
    for name, rows in table.groupby("shop"):
        alone = model.for_group(name).predict(rows.drop(columns="shop"))
        np.testing.assert_array_equal(found[rows.index], alone)


@pytest.fixture(scope="module")
def model():
    return fit().model()


def test_groups_that_differ_gain_and_small_ones_get_the_common_model(model):
    groups = by_name(model)
    assert groups.keys() == {*SLOPES, "tiny"}
    assert {groups[name].status for name in ("NA", "../../up")} == {GroupStatus.own}
    assert (groups["NA"].train_samples, groups["NA"].validation_samples) == (90, 30)
    assert groups["NA"].gain == groups["NA"].common_score - groups["NA"].score > 0
    gains = [group.gain for group in model.groups()]
    assert gains == sorted(gains, reverse=True)
    assert groups["tiny"].status == GroupStatus.too_small
    assert_same_weights(model.for_group("tiny"), model.common())
    assert model.evaluate(NEW)["rmse"] < 0.6 * model.common().evaluate(NEW)["rmse"]


@pytest.mark.parametrize("batch_size", [0, 7])
def test_each_row_gets_its_groups_weights_in_the_order_given(model, batch_size):
    assert_routes(model, NEW, batch_size=batch_size)
    error = np.sqrt(np.mean((model.predict(NEW).ravel() - NEW.sold) ** 2))
    assert model.evaluate(NEW, batch_size=batch_size)["rmse"] == pytest.approx(error, rel=1e-5)


def test_threads_predict_at_once(model):
    tables = [NEW.sample(frac=1, random_state=seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as threads:
        for table, found in zip(tables, threads.map(model.predict, tables), strict=True):
            np.testing.assert_array_equal(found, model.predict(NEW)[table.index])


def test_unseen_groups_get_the_common_model_and_are_counted(model):
    table = NEW[:4].assign(shop=["new", "NA", None, "new"])
    with pytest.warns(RuntimeWarning, match='3 samples of 2 values in "shop"'):
        found = model.predict(table)
    np.testing.assert_array_equal(found[[0, 2, 3]], model.common().predict(table)[[0, 2, 3]])
    np.testing.assert_array_equal(found[1], model.for_group("NA").predict(table)[1])


def deep(scope, x):
    x = nn.batch_norm(scope / "norm", nn.dense(scope / "hidden", x, 8), activation="relu")
    return line(scope, nn.dropout(scope / "drop", x, 0.1))


def test_a_group_trains_as_a_plain_trial_of_its_rows_from_the_common_model():
    held_out = opened(NEW)
    model = fit([trial(deep, per=GroupTraining(4, 0.01))], validation=held_out).model()
    for name in ("NA", "../../up"):
        group = by_name(model)[name]
        rows = data.from_columns(TABLE[TABLE.shop == name], target="sold", ignore=["shop"])
        plain = trial(deep, 0.01, 4, start_from=model.common())
        own = data.from_columns(NEW[NEW.shop == name], target="sold")
        result = covey.fit([plain], rows, validation=own, metric="loss", progress=False).best()
        assert result.best_epoch == group.best_epoch
        assert_same_weights(model.for_group(name), result.model())


def test_a_schedule_is_stretched_over_each_groups_steps():
    cosine = {"schedule": nn.CosineSchedule(), "epochs": 3}
    model = fit([trial(**cosine)], validation=opened(NEW)).model()
    rows = data.from_columns(TABLE[TABLE.shop == "NA"], target="sold", ignore=["shop"])
    plain = covey.fit([trial(start_from=model.common(), **cosine)], rows, progress=False).model()
    np.testing.assert_allclose(model.for_group("NA").predict(NEW), plain.predict(NEW), atol=1e-4)


def test_groups_may_start_afresh_and_keep_the_common_model_if_that_is_better():
    model = fit([trial(per=GroupTraining(1, 1e-9, from_common=False))]).model()
    middle = by_name(model)["middle"]
    assert (middle.status, middle.gain) == (GroupStatus.no_better, 0)
    assert_same_weights(model.for_group("middle"), model.common())


def test_the_bits_depend_on_no_workers_memory_or_neighbours():
    trials = [trial(deep), trial(deep, 0.01)]
    alone = fit(trials[1:], workers=1).model().to_bytes()
    assert fit(trials, workers=3)[1].model().to_bytes() == alone
    assert fit(trials, workers=3, memory_limit=400_000)[1].model().to_bytes() == alone


def test_a_sweep_ranks_by_the_pooled_score_of_all_groups():
    # The second has the worse common model, and the better groups.
    trials = [trial(per=GroupTraining(1, 1e-9)), trial(rate=1e-4, per=GroupTraining(20, 0.05))]
    results = fit(trials, validation=opened(NEW), test=opened(NEW))
    common = [min(epoch.metrics["validation_rmse"] for epoch in one.history) for one in results]
    assert (common[0] < common[1], results.best().index) == (True, 1)
    pooled = results.model().evaluate(NEW)["rmse"]
    assert results.best().metrics["validation_rmse"] == pooled == results.test["test_rmse"]


def test_one_groups_failure_is_its_own():
    wild = TABLE.assign(sold=TABLE.sold.where(TABLE.shop != "middle", 1e4 * TABLE.sold))
    wild = wild.assign(price=wild.price.where(wild.shop != "middle", 1e4 * wild.price))
    steep = covey.Trial(line, optimizer=nn.Sgd(1e-3), per=GroupTraining(200, 0.3))
    with pytest.warns(RuntimeWarning, match='1 of the groups failed.*"middle": the loss is'):
        results = fit([steep], wild)
    failed = [group.name for group in results.model().groups() if group.error]
    assert (failed, results.best().status) == (["middle"], covey.Status.done)
    assert_same_weights(results.model().for_group("middle"), results.model().common())


def test_it_is_saved_loaded_and_pickled(model, tmp_path):
    model.with_group("other", model.common()).save(tmp_path)
    model.save(tmp_path)
    (groups,) = tmp_path.glob("groups-*")
    assert len(list(tmp_path.rglob("*"))) == 3
    for copy in (covey.load(tmp_path), pickle.loads(pickle.dumps(model))):
        assert copy.to_bytes() == model.to_bytes()
        np.testing.assert_array_equal(copy.predict(NEW), model.predict(NEW))
    sound = groups.read_bytes()
    for damaged in (sound[:-1], sound + b"\0", sound[:-2] + bytes([sound[-2] ^ 1]) + sound[-1:]):
        groups.write_bytes(damaged)
        with pytest.raises(covey.DataError, match=f"{groups.name}: .* damaged"):
            covey.load(tmp_path)


@pytest.mark.parametrize("per", [{}, {"per": "shop"}])
def test_one_group_is_trained_again_and_the_others_stay(model, per):
    rows = NEW[NEW.shop == "NA"].assign(sold=lambda rows: rows.sold + 1)
    source = data.from_columns(rows, target="sold", **(per or {"ignore": ["shop"]}))
    again = fit([trial(start_from=model.for_group("NA"))], source).model()
    changed = model.with_group("NA", again)
    assert changed.evaluate(rows)["rmse"] < 0.5 * model.evaluate(rows)["rmse"]
    others = NEW[NEW.shop != "NA"]
    np.testing.assert_array_equal(changed.predict(others), model.predict(others))


@pytest.mark.parametrize("options", [{}, {"folds": 2}])
def test_any_model_of_the_same_target_can_stand_in_for_a_group(options, tmp_path):
    model = fit(**options).model()
    rows = NEW[NEW.shop == "NA"].assign(sold=lambda rows: -rows.sold)
    source = data.from_columns(rows, target="sold", ignore=["shop", "weather"])
    other = fit([trial(deep), trial(deep, 0.05)], source, folds=3, ensemble="greedy").model()
    model.with_group(" NA ", other).save(tmp_path)
    changed = covey.load(tmp_path)
    expected = model.predict(NEW)
    expected[rows.index] = other.predict(rows)
    np.testing.assert_array_equal(changed.predict(NEW), expected)
    assert_routes(changed, NEW)
    assert len(changed.groups()) == len(model.groups())
    assert changed.evaluate(rows)["rmse"] == pytest.approx(other.evaluate(rows)["rmse"], rel=1e-5)
    assert changed.explain(rows)["weather"] == 0
    back = changed.with_group("NA", model)
    np.testing.assert_array_equal(back.predict(NEW), model.predict(NEW))
    assert back.weights().keys() == model.weights().keys()
    wrong = fit(table=data.from_columns(NEW, target="price")).model()
    with pytest.raises(covey.ArgumentError, match=r"does not go with the others.*targets"):
        model.with_group("NA", wrong)


def test_settings_with_one_common_model_pass_a_rung_together():
    trials = [trial(per=GroupTraining(6, rate)) for rate in (1e-5, 1e-4, 0.1)]
    results = fit([*trials, trial(rate=50), trial(rate=90)], halving=True)
    assert [one.status.name for one in results] == ["done"] * 3 + ["pruned"] * 2
    assert results.best().index == 2


def test_a_search_learns_from_the_groups_scores():
    def trial_of(settings):
        return trial(epochs=1, per=GroupTraining(2, settings["rate"]))

    space = {"rate": covey.search.LogUniform(1e-9, 0.1)}
    results = fit(covey.Search(space, trial_of, 24, sampler="tpe"))
    assert np.median([one.settings["rate"] for one in results][16:]) > 1e-3


def test_groups_keep_their_schedule_when_a_run_is_given_more_epochs(tmp_path):
    def run(epochs, **options):
        cosine = trial(epochs=epochs, schedule=nn.CosineSchedule(), per=GroupTraining(9))
        return fit([cosine], out=tmp_path, **options).model().to_bytes()

    first = run(2)
    (tmp_path / "trials" / "0000" / "checkpoint.groups").unlink()
    with pytest.warns(RuntimeWarning, match="keeps its length"):
        assert run(8, resume=True) == first


def test_groups_of_one_row_are_held_out_too_and_rows_without_one_are_counted():
    names = [*["a"] * 200, *map("b{}".format, range(282)), *[None] * 3]
    with pytest.warns(RuntimeWarning, match="empty in 3 samples"):
        results = fit(table=TABLE.assign(shop=names), folds=2)
    assert len(results.held_out()["row"]) == len(TABLE)


def test_frozen_weights_are_held_once(tmp_path):
    def wide(scope, x):
        return line(scope, nn.dense(scope / "base", nn.dense(scope / "wide", x, 2000), 4))

    model = fit([trial(wide, freeze=["wide", "base"])]).model()
    assert GroupStatus.own in {group.status for group in model.groups()}
    assert_routes(model, NEW)
    model.save(tmp_path)
    assert next(tmp_path.glob("groups-*")).stat().st_size < 2000


def test_folds_and_mixes_route_each_of_their_models(tmp_path):
    results = fit([trial(), trial(rate=0.05)], folds=2, ensemble="greedy", out=tmp_path)
    model = covey.load(tmp_path)
    assert_routes(model, NEW)
    assert model.to_bytes() == results.model().to_bytes()
    assert by_name(model)["NA"].status == GroupStatus.own
    assert model.explain(NEW)["price"] > 2 * model.common().explain(NEW)["price"]


def test_numbers_name_groups_however_they_are_written():
    table = TABLE.assign(shop=TABLE.shop.factorize(sort=True)[0] + 7)
    model = fit(table=table).model()
    as_floats = table.assign(shop=table.shop.map("{}.0".format))
    np.testing.assert_array_equal(model.predict(as_floats), model.predict(table))
    assert_routes(model, table)
    assert_same_weights(model.for_group("7.0"), model.for_group(7))
    versions = fit(table=TABLE.assign(shop=np.resize(["1.1", "1.10"], len(TABLE)))).model()
    assert by_name(versions).keys() == {"1.1", "1.10"}


def test_texts_have_a_model_for_each_group():
    def bag(scope, ids):
        return nn.dense(scope / "out", covey.sum(nn.embedding(scope / "e", ids, 20, 4), [1]), 2)

    words = np.random.default_rng(0).choice(["warm", "cold day"], len(TABLE))
    table = pd.DataFrame({"shop": TABLE.shop, "review": words})
    table["sold"] = np.where((words == "warm") == (table.shop == "NA"), "yes", "no")
    model = fit([trial(bag, 0.1)], opened(table, text=["review"])).model()
    assert model.evaluate(table)["accuracy"] > 0.95 > model.common().evaluate(table)["accuracy"]


def test_each_series_is_forecast_by_its_own_model():
    days = np.arange(150)
    waves = {name: np.sin(days * pace) for name, pace in {"slow": 0.2, "quick": 2.5}.items()}
    table = pd.DataFrame(waves).assign(day=days).melt("day", var_name="shop", value_name="sold")
    source = opened(table, time="day", window=data.Window(2))
    model = fit([trial(lambda scope, x: line(scope, covey.flatten(x)), 0.1, 20)], source).model()
    assert model.evaluate(table)["rmse"] < 0.3 * model.common().evaluate(table)["rmse"]
    found = pd.DataFrame(model.forecast(table))
    alone = pd.DataFrame(model.for_group("quick").forecast(table))
    pd.testing.assert_frame_equal(found[found.shop == "quick"], alone[alone.shop == "quick"])


def test_what_would_drop_the_groups_is_refused(model, tmp_path):
    for call, words in [
        (lambda: model.predict({"x": np.zeros((2, 2))}), "name no group"),
        (lambda: model.end_with("out"), "cannot be cut"),
        (lambda: covey.models.write_onnx(tmp_path / "a.onnx", model), "take one group's model"),
        (lambda: model.for_group("midle"), 'did you mean "middle"'),
        (lambda: model.common().common(), "has no groups"),
        (lambda: fit(validation=None), "needs validation data"),
        (lambda: fit(metric="train_loss"), "ranked on validation data"),
        (lambda: fit(refit=True), "refit does not go with per"),
        (lambda: covey.start(covey.Pool(1), trial(), opened(TABLE), validation=0.2), "use fit"),
        (
            lambda: fit([trial(per=GroupTraining(2))], data.from_columns(NEW, target="sold")),
            "the data has no groups",
        ),
    ]:
        with pytest.raises(covey.ArgumentError, match=words):
            call()
    with pytest.raises(covey.DataError, match='lacks the column "shop"'):
        model.predict(NEW.drop(columns="shop"))
    with pytest.raises(covey.DataError, match="both for training and for validation"):
        fit(table=opened(TABLE[TABLE.shop != "NA"], group="shop"))
