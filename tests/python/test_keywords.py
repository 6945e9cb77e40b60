"""Keywords and attributes that come from the tables of options."""

import pickle

import numpy as np
import pytest

import covey
from covey import data, nn

PAIR = (np.zeros((4, 2), "f4"), np.zeros(4, "f4"))


def line(scope, x):
    return nn.dense(scope, x, 1)


def layer(function, *arguments, **keywords):
    graph = covey.Graph()
    return function(
        graph.scope() / "a", graph.input("x", "f32", (None, 3, 4)), *arguments, **keywords
    )


@pytest.mark.parametrize(
    ("call", "wrong", "right"),
    [
        (lambda **k: covey.Trial(line, **k), "epoch", "epochs"),
        (lambda **k: covey.fit([covey.Trial(line)], PAIR, **k), "validaton", "validation"),
        (lambda **k: covey.train("a.toml", "run", **k), "worker", "workers"),
        (lambda **k: covey.start(covey.Pool(), covey.Trial(line), PAIR, **k), "metrc", "metric"),
        (lambda **k: covey.Session(covey.Graph(), **k), "thread", "threads"),
        (lambda **k: data.open("a.csv", **k), "targets", "target"),
        (lambda **k: layer(nn.lstm, 2, **k), "bidirectonal", "bidirectional"),
        (nn.Adam, "beta_1", "beta1"),
        (data.RandomFlip, "horizontl", "horizontal"),
    ],
)
def test_a_wrong_keyword_names_itself_and_the_nearest_right_one(call, wrong, right):
    with pytest.raises(TypeError, match=f'unknown keyword "{wrong}"; did you mean "{right}"'):
        call(**{wrong: 1})


def test_an_option_of_one_layer_is_unknown_to_those_that_share_its_struct():
    assert layer(nn.rnn, 2, activation="relu").output.shape == (None, 2)
    with pytest.raises(TypeError, match='unknown keyword "activation"'):
        layer(nn.lstm, 2, activation="relu")


def test_positions_and_pickles_keep_the_order_of_the_first_release():
    for record, names in [
        (nn.Adam(0.1, 0.2, 0.3, 0.4, 0.5), "learning_rate beta1 beta2 epsilon weight_decay"),
        (nn.RmsProp(0.1, 0.2, 0.3, 0.4, 0.5), "learning_rate decay epsilon momentum weight_decay"),
    ]:
        again = pickle.loads(pickle.dumps(record))
        assert [getattr(again, name) for name in names.split()] == [0.1, 0.2, 0.3, 0.4, 0.5]


def test_an_attribute_takes_what_its_keyword_does_and_none_is_the_default():
    trial = covey.Trial(line, optimizer=nn.Sgd(), freeze="a")
    trial.optimizer, trial.freeze = None, "b"
    assert isinstance(trial.optimizer, nn.Adam)
    assert trial.freeze == ["b"]
