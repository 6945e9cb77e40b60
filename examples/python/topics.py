"""A sweep of three kinds of network that tell the topic of a quotation."""

import sys
from collections.abc import Callable

import covey
from covey import Scope, Value, data, nn
from fortunes import read_fortunes

TOPICS = ["computers", "law", "politics", "science", "songs-poems", "startrek"]
UNITS = 64

Encoder = Callable[[Scope, Value, Value], Value]


def mean(scope: Scope, x: Value, lengths: Value) -> Value:
    return nn.masked_average_pool(scope / "pool", x, lengths)


def convolution(scope: Scope, x: Value, lengths: Value) -> Value:
    x = nn.conv1d(scope / "conv", x, UNITS, activation="relu", lengths=lengths)
    return nn.masked_max_pool(scope / "pool", x, lengths)


def lstm(scope: Scope, x: Value, lengths: Value) -> Value:
    steps, _ = nn.lstm(
        scope / "lstm", x, UNITS // 2, bidirectional=True, all_steps=True, lengths=lengths
    )
    return nn.masked_max_pool(scope / "pool", steps, lengths)


def classifier(encoder: Encoder, size: int) -> Callable[[Scope, Value], Value]:
    def model(scope: Scope, ids: Value) -> Value:
        x = nn.embedding(scope / "embed", ids, size, UNITS)
        x = encoder(scope, x, covey.sequence_length(ids))
        return nn.dense(scope / "out", nn.dropout(scope / "drop", x, 0.3), len(TOPICS))

    return model


def quotations() -> data.Source:
    pairs = [(text, topic) for topic in TOPICS for text in read_fortunes(topic)]
    return data.from_texts(
        [text for text, _ in pairs],
        [topic for _, topic in pairs],
        vocabulary=covey.text.VocabularyOptions(min_count=2),
        max_length=128,
    )


def main(epochs: int = 6) -> None:
    train, validation = data.split(quotations(), 0.2)
    trials = [
        covey.Trial(
            classifier(encoder, len(train.vocabulary())),
            optimizer=nn.Adam(rate),
            epochs=epochs,
            settings={"encoder": encoder.__name__, "rate": rate},
        )
        for encoder in (mean, convolution, lstm)
        for rate in (3e-3, 1e-2)
    ]
    results = covey.fit(trials, train, validation=validation)
    print(results)
    model = results.model()
    texts = [
        "The compiler crashed, so we rewrote the program.",
        "Captain, the Klingons have beamed aboard!",
    ]
    for text, scores in zip(texts, model.predict(texts), strict=True):
        print(f"{model.classes[scores.argmax()]}: {text}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
