import pickle
import re
import sys

import numpy as np
import pandas as pd
import pytest

import covey
from covey import data, nn, text
from support import ROOT, run


def test_lists_are_padded_into_one_array():
    padded = text.pad_sequences([[1, 2, 3], [4], []], 2, padding="pre")
    assert padded.dtype == np.int32
    assert padded.tolist() == [[2, 3], [0, 4], [0, 0]]
    assert text.pad_sequences([[[1, 0.5]], []], value=-1).tolist() == [[[1, 0.5]], [[-1, -1]]]
    with pytest.raises(ValueError, match="middle"):
        text.pad_sequences([[1]], padding="middle")


def test_a_vocabulary_pickles_with_its_special_words():
    special = text.SpecialWords(unknown_word="?")
    vocabulary = pickle.loads(pickle.dumps(text.create_vocab([["a", "?", "?"]], special=special)))
    assert vocabulary.encode(["a", "b"]) == [2, 1]
    assert "a" in vocabulary
    assert "b" not in vocabulary
    with pytest.raises(covey.DataError, match="byte 1 is 0xFF"):
        text.process_sentence(b"a\xff")


def test_a_tagger_trains_on_ragged_inputs_and_targets():
    def sample(index):
        ids = np.arange(index, 2 * index + 1) % 5 + 1
        return {"x": ids, "y": ids % 2}

    def objective(scope, inputs):
        lengths = covey.sequence_length(inputs["x"])
        logits = nn.embedding(scope / "embed", inputs["x"], 6, 2)
        loss = nn.sequence_cross_entropy(logits, inputs["y"], lengths)
        return covey.Objective(
            {"tags": covey.argmax(logits)},
            loss,
            {"perplexity": nn.perplexity(logits, inputs["y"], lengths)},
        )

    source = data.from_function(40, sample, [data.Field(name, "i32", [None]) for name in "xy"])
    trial = covey.Trial(objective=objective, optimizer=nn.Adam(0.3), batch_size=8, epochs=5)
    model = pickle.loads(pickle.dumps(covey.fit([trial], source, progress=False).model()))
    assert 1 < model.evaluate(source)["perplexity"] < 1.01
    tags = model.predict(source, batch_size=7)["tags"]
    for index in range(40):
        assert tags[index, : index + 1].tolist() == sample(index)["y"].tolist()


def test_forecasts_of_a_frame_are_dated_by_the_month():
    frame = pd.DataFrame(
        {"month": pd.date_range("2020-01-01", periods=36, freq="MS"), "y": np.arange(36.0)}
    )
    source = data.from_columns(frame, target="y", time="month", window=data.Window(3))
    trial = covey.Trial(
        lambda scope, x: nn.dense(scope / "out", covey.flatten(x), 1),
        optimizer=nn.Adam(0.05),
        epochs=200,
    )
    forecasts = pd.DataFrame(covey.fit([trial], source, progress=False).model().forecast(frame))
    assert forecasts["month"].iloc[[0, -1]].tolist() == ["2020-04-01", "2023-01-01"]
    np.testing.assert_allclose(forecasts["y"], np.arange(3, 37), atol=0.1)


def test_the_examples_on_text_learn():
    folder = ROOT / "examples" / "python"
    assert "startrek: Captain" in run(sys.executable, folder / "topics.py", "2")
    output = run(sys.executable, folder / "language_model.py", "1")
    assert float(re.search(r"perplexity (\S+)", output)[1]) < 200


def test_a_sequence_loss_scores_no_padding():
    x = np.array([[1, 2, 0, 0], [2, 0, 0, 0]])
    y = np.array([[0, 1, 1, 1], [0, 0, 0, 0]])
    scores = nn.constant(np.array([[9.0, 0.0], [1.0, 0.0], [0.0, 1.0]]))

    def tagger(scope, ids):
        return nn.embedding(scope / "embed", ids, 3, 2, weight_initializer=scores)

    trial = covey.Trial(tagger, loss=nn.SequenceCrossEntropy(), optimizer=nn.Sgd(0))
    found = covey.fit([trial], (x, y), progress=False).model().evaluate((x, y))
    assert found["accuracy"] == pytest.approx(2 / 3)
    assert found["loss"] == pytest.approx(np.log1p(np.exp([-1, -1, 1])).mean())
