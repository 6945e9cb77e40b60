"""Token ids beside those of Hugging Face's tokenizers, on Debian's fortunes in five languages."""

import json

import numpy as np
import pytest
import tokenizers
import transformers
from tokenizers import normalizers, pre_tokenizers

import covey
from fortunes import FOLDER

ODD = [
    "",
    " ",
    "  two  spaces ",
    "tab\tand\nline\r\n",
    "<s> a <mask> b<pad></s> [MASK][CLS]x",
    "naïve CAFÉ İstanbul ΟΔΟΣ ǅ ß ﬁ",
    "e\u0301 \u200b\u00ad\ufeff\ufffd\x00\x7f\x85\xa0\u3000.",
    "👩\u200d👩\u200d👧 🇩🇪 ①½™ \uff46\uff55 ｶﾞ",
    "한국어 ひらがな 𠮷",
    "مرحبا بالعالم नमस्ते दुनिया สวัสดี שלום",
    "it's I'LL 1234567.89 $5^2",
    "a" * 300,
]


@pytest.fixture(scope="module")
def texts():
    found = list(ODD)
    for paths in (
        FOLDER.glob("[a-d]*.dat"),
        *(FOLDER.glob(f"{each}/*.dat") for each in ("de", "ru", "bg")),
        FOLDER.glob("chinese.dat"),
    ):
        entries = [
            entry
            for path in sorted(paths)
            for entry in path.with_suffix("").read_text(errors="replace").split("\n%\n")
        ]
        assert len(entries) > 500
        found += entries[:: len(entries) // 1000 + 1]
    random = np.random.default_rng(0)
    letters = list("".join(ODD[:-1]))
    return found + ["".join(random.choice(letters, 12)) for _ in range(1000)]


def assert_same_ids(ours, theirs, texts):
    theirs.no_padding()
    expected = [each.ids for each in theirs.encode_batch(texts)]
    assert [text for text, ids in zip(texts, expected, strict=True) if ours.encode(text) != ids][
        :3
    ] == []


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
)
def test_a_tokenizer_from_the_hub_gives_the_same_ids(name, texts):
    assert len(texts) > 4000
    assert_same_ids(covey.text.Tokenizer(name), tokenizers.Tokenizer.from_pretrained(name), texts)


def test_a_bare_vocabulary_gives_what_transformers_makes_of_it(texts):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    theirs = transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer
    theirs.enable_truncation(40)
    assert_same_ids(covey.text.Tokenizer(name, max_length=40), theirs, texts)


@pytest.mark.parametrize(
    ("model", "normalizer", "splitter"),
    [
        (
            "WordPiece",
            [normalizers.NFD(), normalizers.Lowercase(), normalizers.StripAccents()],
            [pre_tokenizers.Whitespace()],
        ),
        (
            "BPE",
            [normalizers.NFC()],
            [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel()],
        ),
        (
            "BPE",
            [normalizers.Strip()],
            [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Punctuation()],
        ),
        (
            "Unigram",
            [normalizers.NFKC(), normalizers.Replace(tokenizers.Regex(" {2,}"), " ")],
            [pre_tokenizers.Metaspace(prepend_scheme="first")],
        ),
    ],
)
def test_a_newly_trained_tokenizer_gives_the_same_ids(model, normalizer, splitter, texts):
    unknown = {"unk_token": "[UNK]"}
    theirs = tokenizers.Tokenizer(
        getattr(tokenizers.models, model)(**({} if model == "Unigram" else unknown))
    )
    theirs.normalizer = normalizers.Sequence(normalizer)
    theirs.pre_tokenizer = pre_tokenizers.Sequence(splitter)
    kind = getattr(tokenizers.trainers, f"{model.replace('BPE', 'Bpe')}Trainer")
    trainer = kind(
        vocab_size=3000, special_tokens=["[UNK]", "<s>"], **(unknown if model == "Unigram" else {})
    )
    theirs.train_from_iterator(texts[12:2000:4], trainer)
    theirs.add_tokens([tokenizers.AddedToken("the", single_word=True, lstrip=True), "Ärger"])
    theirs.enable_truncation(60, direction="left")
    assert json.loads(theirs.to_str())["model"]["type"] == model
    assert_same_ids(covey.text.Tokenizer.from_json(theirs.to_str()), theirs, texts[::3])
