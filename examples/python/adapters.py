"""A sweep of adapters on one MiniLM, beside heads on the frozen model, for quotations' topics."""

import argparse

import covey
from covey import Scope, Value, data, nn
from fortunes import read_fortunes
from topics import TOPICS


def main(epochs: int, step: int, precision: str) -> None:
    minilm = covey.models.Pretrained("sentence-transformers/all-MiniLM-L6-v2")
    pairs = [(text, topic) for topic in TOPICS for text in read_fortunes(topic)[::step]]
    texts, topics = zip(*pairs, strict=True)
    source = data.from_texts(list(texts), list(topics), tokenizer=minilm.tokenizer(), max_length=64)
    rest, test = data.split(source, 0.2)
    train, validation = data.split(rest, 0.15)

    def model(scope: Scope, ids: Value) -> Value:
        sentence = minilm((scope / "minilm").frozen(), ids)
        return nn.dense(scope / "out", sentence, len(TOPICS))

    heads = [
        covey.Trial(model, optimizer=nn.Adam(rate), epochs=30, settings={"rate": rate})
        for rate in (3e-3, 1e-2, 3e-2)
    ]
    adapters = [
        covey.Trial(
            model,
            lora=nn.Lora(rank, alpha=2 * rank, targets=["query", "value", "hidden"]),
            optimizer=nn.Adam(rate),
            learning_rate_scale={"out": 10},
            schedule=nn.CosineSchedule(),
            epochs=epochs,
            precision=precision,
            settings={"rank": rank, "rate": rate},
        )
        for rank in (4, 16)
        for rate in (1e-3, 3e-3)
    ]
    for name, trials in (("frozen", heads), ("adapted", adapters)):
        results = covey.fit(trials, train, validation=validation)
        print(results)
        print(f"test accuracy, {name}: {results.model().evaluate(test)['accuracy']:.3f}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("epochs", type=int, nargs="?", default=3)
    parser.add_argument("step", type=int, nargs="?", default=1, help="thins out the texts")
    parser.add_argument("--precision", default="f32", help="of the adapters' training")
    main(**vars(parser.parse_args()))
