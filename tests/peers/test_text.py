"""The tokenizer against NLTK's, and the topic classifier against PyTorch, on Debian's fortunes."""

import re

import numpy as np
import pytest
import torch
from nltk.tokenize import TreebankWordTokenizer
from torch.nn.utils import rnn

import covey
import topics
from covey import data, nn
from fortunes import FOLDER, read_fortunes


def test_the_tokenizer_agrees_with_the_treebank_tokenizer():
    not_english = {"ascii-art", "chinese", "song100", "tang300"}
    files = [path.stem for path in FOLDER.glob("*.dat") if path.stem not in not_english]
    sentences = [
        sentence
        for topic in files
        for quotation in read_fortunes(topic)
        for sentence in re.split(r"(?<=[.?!]) (?=[A-Z])", quotation)
    ]
    peer = TreebankWordTokenizer()
    differing = [
        each
        for each in sentences
        if covey.text.process_sentence(each, start_word=None, end_word=None)
        != peer.tokenize(each.lower())
    ]
    print(f"{len(differing)} of {len(sentences)} differ")
    assert len(sentences) > 20_000
    assert len(differing) < 0.01 * len(sentences), differing[:20]


class PeerClassifier(torch.nn.Module):
    """The example's network with an LSTM, with PyTorch's first weights but for the embedding."""

    def __init__(self, size, classes):
        super().__init__()
        self.embed = torch.nn.Embedding(size, 64)
        torch.nn.init.uniform_(self.embed.weight, -0.05, 0.05)
        self.lstm = torch.nn.LSTM(64, 32, batch_first=True, bidirectional=True)
        self.out = torch.nn.Sequential(torch.nn.Dropout(0.3), torch.nn.Linear(64, classes))

    def forward(self, ids):
        lengths = (ids > 0).sum(1)
        packed = rnn.pack_padded_sequence(
            self.embed(ids), lengths, batch_first=True, enforce_sorted=False
        )
        steps, _ = rnn.pad_packed_sequence(self.lstm(packed)[0], True, -torch.inf)
        return self.out(steps.amax(1))


def peer_accuracy(train, validation, seed, epochs):
    torch.manual_seed(seed)
    network = PeerClassifier(len(train.vocabulary()), len(train.classes))
    optimizer = torch.optim.Adam(network.parameters(), 1e-2, fused=True)
    for batch in train.batch(32, epochs=epochs, shuffle=True, seed=seed):
        optimizer.zero_grad()
        scores = network(torch.from_numpy(batch["x"]))
        torch.nn.functional.cross_entropy(scores, torch.from_numpy(batch["y"]).long()).backward()
        optimizer.step()
    batch = validation.read(0, len(validation))
    return (network.eval()(torch.from_numpy(batch["x"])).argmax(1).numpy() == batch["y"]).mean()


@pytest.mark.slow
def test_the_topic_classifier_comes_within_two_points_of_pytorch():
    train, validation = data.split(topics.quotations(), 0.3)
    network = topics.classifier(topics.lstm, len(train.vocabulary()))
    trials = [
        covey.Trial(network, optimizer=nn.Adam(1e-2), epochs=3, seed=seed) for seed in range(3)
    ]
    results = covey.fit(trials, train, progress=False, validation=validation)
    ours = np.mean([each.history[-1].metrics["validation_accuracy"] for each in results])
    theirs = np.mean([peer_accuracy(train, validation, seed, 3) for seed in range(3)])
    print(f"Covey {ours:.3f}, PyTorch {theirs:.3f}")
    assert theirs > 0.6
    assert ours > theirs - 0.02
