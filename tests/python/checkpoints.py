"""A tiny BERT with random weights, in the files that transformers writes, and texts for it."""

import json

import numpy as np

import covey

WIDTH, UNITS, LAYERS, LONGEST = 16, 24, 2, 40
WORDS = {"no": ["bad", "dull", "poor", "slow"], "yes": ["good", "fine", "great", "fast"]}
FILLERS = ["the", "a", "film", "book", "was", "is", "very", "##s"]
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLERS, *WORDS["no"], *WORDS["yes"]]


def bert_tensors(classes):
    shapes = {
        "embeddings.word_embeddings.weight": (len(TOKENS), WIDTH),
        "embeddings.position_embeddings.weight": (LONGEST, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    layers = {"embeddings.LayerNorm": (WIDTH,), "pooler.dense": (WIDTH, WIDTH)}
    for layer in range(LAYERS):
        own = {f"attention.self.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")} | {
            "attention.output.dense": (WIDTH, WIDTH),
            "attention.output.LayerNorm": (WIDTH,),
            "intermediate.dense": (UNITS, WIDTH),
            "output.dense": (WIDTH, UNITS),
            "output.LayerNorm": (WIDTH,),
        }
        layers |= {f"encoder.layer.{layer}.{name}": shape for name, shape in own.items()}
    if classes:
        layers["classifier"] = (classes, WIDTH)
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    random = np.random.default_rng(0)
    tensors = {
        name: random.normal(name.endswith("Norm.weight"), 0.2 if len(shape) == 2 else 0.05, shape)
        for name, shape in shapes.items()
    }
    # As if it had learnt which words mean the same.
    words = tensors["embeddings.word_embeddings.weight"]
    words[-8:] += np.repeat(random.normal(size=(2, WIDTH)), 4, axis=0)
    return {name: np.float32(tensor) for name, tensor in tensors.items()}


def write_bert(folder, labels=(), **changes):
    folder.mkdir(parents=True)
    config = {
        "model_type": "bert",
        "vocab_size": len(TOKENS),
        "hidden_size": WIDTH,
        "intermediate_size": UNITS,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "max_position_embeddings": LONGEST,
        "id2label": dict(enumerate(labels)),
    }
    (folder / "config.json").write_text(json.dumps(config | changes))
    (folder / "vocab.txt").write_text("\n".join(TOKENS) + "\n")
    covey.write_weights(folder / "model.safetensors", bert_tensors(len(labels)))
    return folder


def reviews(count=96, seed=0):
    """Texts of 2 to 20 words, of which half tell the label."""
    random = np.random.default_rng(seed)
    labels = [("no", "yes")[index % 2] for index in range(count)]
    texts = []
    for label in labels:
        pairs = range(random.integers(1, 11))
        texts.append(
            " ".join(f"{random.choice(FILLERS[:-1])} {random.choice(WORDS[label])}" for _ in pairs)
        )
    return texts, labels


def write_reviews(path, count=96, **columns):
    """Each further column repeats its values."""
    texts, labels = reviews(count)
    rows = [",".join(["review", "liked", *columns])]
    for index, pair in enumerate(zip(texts, labels, strict=True)):
        rows.append(",".join([*pair, *(str(each[index % len(each)]) for each in columns.values())]))
    path.write_text("\n".join(rows) + "\n")
    return path


def write_config(folder, model="", data="", more=""):
    """For the files "bert" and "reviews.csv", which it writes unless they are there."""
    if not (folder / "bert").exists():
        write_bert(folder / "bert")
    if not (folder / "reviews.csv").exists():
        write_reviews(folder / "reviews.csv")
    (folder / "config.toml").write_text(
        f"""
        [data]
        train = "reviews.csv"
        text = "review"
        target = "liked"
        validation = 0.25
        {data}
        [model]
        weights = "bert"
        {model}
        [train]
        epochs = 3
        batch_size = 8
        learning_rate = 0.01
        {more}
        """
    )
    return folder / "config.toml"
