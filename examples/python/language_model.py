"""An LSTM that learns to go on with quotations, word by word, and then writes its own."""

import sys

import numpy as np
from numpy.typing import NDArray

import covey
from covey import Scope, Value, nn, text
from fortunes import read_fortunes

UNITS, ROWS, STEPS = 128, 20, 25


class LanguageModel:
    """One graph serves batches of 25 steps in training, and single steps in writing."""

    def __init__(self, size: int) -> None:
        graph = covey.Graph()
        self.ids = graph.input("ids", "i32", [None, None])
        self.targets = graph.input("targets", "i32", [None, None])
        self.state = graph.input("state", "f32", [None, 2, UNITS])

        def network(scope: Scope) -> tuple[Value, Value]:
            x = nn.embedding(scope / "embed", self.ids, size, UNITS)
            x, state = nn.lstm(
                scope / "lstm", x, UNITS, all_steps=True, dropout=0.2, initial_state=self.state
            )
            return nn.tied_dense(
                scope / "out", nn.dropout(scope / "drop", x, 0.2), scope / "embed"
            ), state

        net = graph.scope("net")
        logits, self.state_in_training = network(net.training())
        loss = nn.cross_entropy(logits, self.targets)
        self.update = nn.minimize(
            graph.scope("adam"), nn.Adam(1e-2), loss, net.parameters(), clip_norm=1
        )
        self.logits, self.next_state = network(net.reusing())
        self.perplexity = nn.perplexity(self.logits, self.targets)
        self.session = covey.Session(graph)

    def feed(
        self, batch: dict[str, NDArray[np.int32]], state: NDArray[np.float32]
    ) -> dict[Value, NDArray[np.generic]]:
        return {self.ids: batch["x"], self.targets: batch["y"], self.state: state}

    def train(self, stream: list[int]) -> None:
        state = np.zeros((ROWS, 2, UNITS), np.float32)
        for batch in text.language_model_batches(stream, ROWS, STEPS):
            (state,) = self.session.run(
                [self.state_in_training], self.feed(batch, state), updates=[self.update]
            )

    def score(self, stream: list[int]) -> float:
        meter = nn.Meter(self.perplexity)
        state = np.zeros((ROWS, 2, UNITS), np.float32)
        for batch in text.language_model_batches(stream, ROWS, STEPS):
            state, *values = self.session.run(
                [self.next_state, *self.perplexity.values], self.feed(batch, state)
            )
            meter.add(values)
        return meter.value()

    def write(self, vocabulary: text.Vocabulary, random: np.random.Generator) -> str:
        ids, state = [vocabulary.start_id], np.zeros((1, 2, UNITS), np.float32)
        while ids[-1] != vocabulary.end_id and len(ids) < 40:
            logits, state = self.session.run(
                [self.logits, self.next_state], {self.ids: [ids[-1:]], self.state: state}
            )
            scores = logits[0, 0] / 0.8 + random.gumbel(size=len(vocabulary))
            scores[vocabulary.unknown_id] = -np.inf
            ids.append(int(scores.argmax()))
        return " ".join(vocabulary.decode([each for each in ids[1:] if each != vocabulary.end_id]))


def main(epochs: int = 4) -> None:
    random = np.random.default_rng(0)
    quotations = [
        each
        for topic in ("people", "platitudes", "wisdom", "work")
        for each in read_fortunes(topic)
    ]
    sentences = [
        text.process_sentence(each.split(" -- ")[0], inner_periods=True) for each in quotations
    ]
    random.shuffle(sentences)
    cut = len(sentences) // 10
    vocabulary = text.create_vocab(sentences[cut:], min_count=3)
    validation, train = (
        [each for sentence in part for each in vocabulary.encode(sentence)]
        for part in (sentences[:cut], sentences[cut:])
    )
    model = LanguageModel(len(vocabulary))
    print(f"{len(train):,} words to learn from, and a vocabulary of {len(vocabulary):,}")
    for epoch in range(1, epochs + 1):
        model.train(train)
        print(f"epoch {epoch}: validation perplexity {model.score(validation):.1f}")
    for _ in range(5):
        print(model.write(vocabulary, random))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
