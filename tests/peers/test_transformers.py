"""Real checkpoints beside transformers and sentence-transformers, and adapters beside PEFT."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import peft
import pytest
import sentence_transformers
import sklearn.datasets
import torch
import transformers
from PIL import Image

import covey
from covey import data, models, nn
from fortunes import read_fortunes
from support import ROOT, run, snippets

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = [*read_fortunes("law")[:6], "Ein <pad> Märchen, сказка, 童话.", ""]
PHOTOS = sorted((Path(sklearn.datasets.__file__).parent / "images").glob("*.jpg"))
SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
FAMILIES = {
    "bert": SMALL | NO_DROPOUT | {"intermediate_size": 48, "hidden_act": "gelu_new"},
    "distilbert": SMALL
    | {"hidden_dim": 48, "dropout": 0, "attention_dropout": 0, "seq_classif_dropout": 0},
    "roberta": SMALL | NO_DROPOUT | {"intermediate_size": 48},
    "xlm-roberta": SMALL | NO_DROPOUT | {"intermediate_size": 48, "hidden_act": "relu"},
    "vit": SMALL | {"intermediate_size": 48, "image_size": 24, "patch_size": 8, "qkv_bias": False},
    "dinov2": SMALL | {"image_size": 40, "patch_size": 8, "layerscale_value": 0.7},
}


def assert_close(found, expected, tolerance=1e-3):
    expected = expected.detach().numpy() if torch.is_tensor(expected) else expected
    assert found.shape == expected.shape
    print(f"{np.abs(found - expected).max():.1e}")
    assert np.abs(found - expected).max() < tolerance


def encoded(name, texts):
    return transformers.AutoTokenizer.from_pretrained(name)(
        texts, padding=True, truncation=True, return_tensors="pt"
    )


@pytest.mark.parametrize("name", [MINILM, "intfloat/e5-small-v2"])
def test_sentences_are_embedded_as_by_sentence_transformers(name):
    texts = [*TEXTS, "word " * 600]
    with pytest.warns(RuntimeWarning, match="of 9 texts cut"):
        found = models.Pretrained(name).model().predict(texts)
    assert_close(found, sentence_transformers.SentenceTransformer(name).encode(texts))


@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"])
def test_each_token_gets_the_state_that_transformers_gives_it(name):
    found = models.Pretrained(name, end_with="layer11").model().predict(TEXTS)
    inputs = encoded(name, TEXTS)
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state
    assert_close(found[:, : expected.shape[1]], expected * inputs["attention_mask"][..., None])


def test_a_checkpoints_classifier_predicts_as_in_transformers():
    ours = models.Pretrained(SST2).model()
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(SST2)
    assert ours.classes == ["NEGATIVE", "POSITIVE"]
    logits = theirs(**encoded(SST2, TEXTS)).logits
    assert_close(ours.predict(TEXTS), logits.softmax(1))
    assert_close(ours.end_with("classifier").predict(TEXTS), logits)


@pytest.mark.parametrize("name", ["google/vit-base-patch16-224", "facebook/dinov2-small"])
def test_photos_are_prepared_and_seen_as_in_transformers(name):
    ours = models.Pretrained(name)
    is_vit = ours.architecture == "vit"
    theirs = (
        transformers.AutoModelForImageClassification if is_vit else transformers.AutoModel
    ).from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    photos = [data.decode_image(path.read_bytes()) for path in PHOTOS]
    sized = np.stack([data.transform_image(photo, ours.transforms) for photo in photos])
    own = processor([Image.open(path) for path in PHOTOS], do_normalize=False, return_tensors="pt")
    pixels = own.pixel_values.permute(0, 2, 3, 1)
    # Where the centre lies between two pixels, Covey rounds as torchvision, and transformers down.
    pair = (sized, pixels) if is_vit else (sized[:, :, :-1], pixels[:, :, 1:])
    assert_close(pair[0] / 255, pair[1], 2.5 / 255)
    with torch.no_grad():
        output = theirs(
            **processor(list(sized), do_resize=False, do_center_crop=False, return_tensors="pt")
        )
    model = ours.model()
    if is_vit:
        assert model.classes == list(theirs.config.id2label.values())
        model = model.end_with("classifier")
    assert_close(model.predict(np.stack(photos)), output.logits if is_vit else output.pooler_output)


class Small:
    """A random classifier of one family that transformers has saved in shards, and a batch."""

    def __init__(self, family, folder):
        torch.manual_seed(0)
        self.folder = folder / "base"
        self.is_for_images = family in ("vit", "dinov2")
        self.kind = getattr(
            transformers,
            f"AutoModelFor{'Image' if self.is_for_images else 'Sequence'}Classification",
        )
        config = transformers.AutoConfig.for_model(
            family, num_labels=3, vocab_size=50, **FAMILIES[family]
        )
        self.kind.from_config(config).save_pretrained(self.folder, max_shard_size="20KB")
        assert (self.folder / "model.safetensors.index.json").exists()
        random = np.random.default_rng(0)
        self.y = np.arange(6) % 3
        if self.is_for_images:
            self.x = random.random((6, 24, 24, 3), np.float32)
            self.inputs = {"pixel_values": torch.from_numpy(self.x).permute(0, 3, 1, 2)}
        else:
            real = np.arange(9) < np.array([9, 1, 4, 7, 2, 9])[:, None]
            self.x = np.int32(random.integers(2, 50, (6, 9)) * real)
            ids = np.where(real, self.x, config.pad_token_id)
            self.inputs = {
                "input_ids": torch.from_numpy(ids),
                "attention_mask": torch.from_numpy(real),
            }

    def theirs(self):
        return self.kind.from_pretrained(self.folder)

    def logits(self, network):
        graph = covey.Graph()
        x = graph.input("x", self.x.dtype, (None, *self.x.shape[1:]))
        return covey.Session(graph).run(network(graph.scope(), x), {x: self.x})

    def adapted(self, **options):
        theirs = self.theirs()
        dense = [
            name
            for name, layer in theirs.named_modules()
            if isinstance(layer, torch.nn.Linear) and ".layer" in name
        ]
        task = (
            {"modules_to_save": ["classifier"]} if self.is_for_images else {"task_type": "SEQ_CLS"}
        )
        return peft.get_peft_model(
            theirs, peft.LoraConfig(r=3, lora_alpha=5, target_modules=dense, **task, **options)
        )


@pytest.fixture(params=FAMILIES)
def small(request, tmp_path):
    return Small(request.param, tmp_path)


def losses_in_torch(network, inputs, labels, optimizer, steps):
    losses = []
    for _ in range(steps):
        loss = network.train()(**inputs, labels=torch.as_tensor(labels)).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return np.array(losses)


def losses_in_covey(network, source, optimizer, steps):
    trial = covey.Trial(network, optimizer=optimizer, epochs=steps, batch_size=99)
    return np.array(
        [epoch.metrics["train_loss"] for epoch in covey.fit([trial], source)[0].history]
    )


def test_a_familys_classifier_and_its_training_follow_transformers(small):
    ours, theirs = models.Pretrained(small.folder), small.theirs()
    assert_close(small.logits(ours), theirs(**small.inputs).logits, 1e-4)
    expected = losses_in_torch(
        theirs, small.inputs, small.y, torch.optim.SGD(theirs.parameters(), 0.01), 4
    )
    assert_close(losses_in_covey(ours, (small.x, small.y), nn.Sgd(0.01), 4), expected, 1e-4)


@pytest.mark.parametrize("scaled_by_root", [False, True])
def test_covey_reads_pefts_adapter(small, scaled_by_root, tmp_path):
    theirs = small.adapted(use_rslora=scaled_by_root)
    for weight in theirs.parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight, 0, 0.1)
    theirs.save_pretrained(tmp_path / "adapter")
    assert_close(
        small.logits(models.Pretrained(tmp_path / "adapter")), theirs(**small.inputs).logits, 1e-4
    )


def test_peft_and_onnx_runtime_read_coveys_adapter(small, tmp_path):
    lora = nn.Lora(rank=3, alpha=5, targets=["layer0", "value"])
    trial = covey.Trial(
        models.Pretrained(small.folder), lora=lora, optimizer=nn.Adam(0.01), epochs=3
    )
    model = covey.fit([trial], (small.x, small.y)).model()
    expected = model.predict(small.x)
    assert (
        np.abs(expected - small.theirs()(**small.inputs).logits.softmax(1).detach().numpy()).max()
        > 0.1
    )
    models.write_peft(tmp_path / "adapter", model)
    theirs = peft.PeftModel.from_pretrained(small.theirs(), tmp_path / "adapter")
    assert_close(expected, theirs(**small.inputs).logits.softmax(1), 1e-4)
    for each in (model, model.merge_adapters()):
        models.write_onnx(tmp_path / "model.onnx", each)
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
        assert_close(session.run(None, {"x": small.x})[0], expected, 1e-4)


def test_adapters_on_minilm_follow_pefts_losses_and_return_to_it(tmp_path):
    base = transformers.AutoModelForSequenceClassification.from_pretrained(MINILM, **NO_DROPOUT)
    base.save_pretrained(tmp_path / "base")
    transformers.AutoTokenizer.from_pretrained(MINILM).save_pretrained(tmp_path / "base")
    base = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "base")
    theirs = peft.get_peft_model(base, peft.LoraConfig(task_type="SEQ_CLS", lora_alpha=16))
    theirs.save_pretrained(tmp_path / "adapter")
    texts, labels = read_fortunes("law")[:4] + read_fortunes("food")[:4], [0] * 4 + [1] * 4
    ours = models.Pretrained(tmp_path / "adapter")
    source = data.from_texts(texts, [str(label) for label in labels], tokenizer=ours.tokenizer())
    optimizer = torch.optim.Adam([each for each in theirs.parameters() if each.requires_grad], 3e-3)
    expected = losses_in_torch(theirs, encoded(MINILM, texts), labels, optimizer, 8)
    assert expected[-1] < 0.8 * expected[0]
    assert_close(losses_in_covey(ours, source, nn.Adam(3e-3), 8), expected)

    trial = covey.Trial(
        models.Pretrained(MINILM, classes=2), lora=nn.Lora(), optimizer=nn.Adam(3e-3), epochs=8
    )
    model = covey.fit([trial], source).model()
    models.write_peft(tmp_path / "ours", model)
    back = peft.AutoPeftModelForSequenceClassification.from_pretrained(tmp_path / "ours")
    assert_close(model.predict(TEXTS), back(**encoded(MINILM, TEXTS)).logits.softmax(1), 1e-4)


def test_the_manuals_code_and_the_examples_run(tmp_path):
    code = "\n".join(snippets(ROOT / "docs" / "transformers.md", "py"))
    assert "train_accuracy" in run(sys.executable, "-c", code)
    assert "test accuracy, adapted" in run(
        sys.executable, ROOT / "examples" / "python" / "adapters.py", "1", "40"
    )
    rows = [f"{word} film,{word}" for word in ("good", "bad") * 20]
    (tmp_path / "reviews.csv").write_text("\n".join(["text,label", *rows]))
    config = ROOT / "examples" / "text" / "adapters.toml"
    results = covey.train(config, tmp_path / "run", set=[f"data.train={tmp_path / 'reviews.csv'}"])
    assert results.model().predict(["bad film", "good film"]).argmax(1).tolist() == [0, 1]


def test_the_manuals_config_learns_real_topics(tmp_path):
    rows = [(text, topic) for topic in ("food", "law") for text in read_fortunes(topic)[:60]]
    with (tmp_path / "reviews.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("review", "mood"), *rows])
    (tmp_path / "config.toml").write_text(snippets(ROOT / "docs" / "transformers.md", "toml")[0])
    results = covey.train(tmp_path / "config.toml", tmp_path / "run")
    assert results.best().metrics["validation_accuracy"] > 0.85


def test_an_export_takes_the_ids_of_the_tokenizer_that_it_carries(tmp_path):
    model = models.Pretrained(MINILM).model()
    models.write_onnx(tmp_path / "model.onnx", model)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["tokenizer"])["model"]["type"]
        == "WordPiece"
    )
    ids = np.int32(encoded(MINILM, TEXTS[1:])["input_ids"])
    assert_close(session.run(None, {"x": ids})[0], model.predict(TEXTS[1:]), 1e-5)


@pytest.mark.parametrize("rows", [50, 5000])
@pytest.mark.parametrize("optimizer", ["sgd", "lazy"])
def test_steps_on_an_embeddings_rows_follow_pytorch(optimizer, rows):
    random = np.random.default_rng(0)
    start = random.normal(size=(rows, 8)).astype("f4")
    graph = covey.Graph()
    ids = graph.input("ids", "i32", (None, 3))
    found = nn.embedding(graph.scope("table"), ids, rows, 8, weight_initializer=nn.constant(start))
    kind = nn.Adam(0.1, lazy=True) if optimizer == "lazy" else nn.Sgd(0.1)
    update = nn.minimize(
        graph.scope("step"), kind, covey.sin(found).sum(), graph.scope().parameters()
    )
    session = covey.Session(graph)
    theirs = torch.nn.Embedding.from_pretrained(torch.tensor(start), freeze=False, sparse=True)
    stepper = (torch.optim.SparseAdam if optimizer == "lazy" else torch.optim.SGD)(
        theirs.parameters(), 0.1
    )
    for _ in range(6):
        batch = random.integers(0, 30, (5, 3))
        session.run(inputs={ids: batch}, updates=update)
        stepper.zero_grad()
        theirs(torch.from_numpy(batch)).sin().sum().backward()
        stepper.step()
    assert_close(session.weights()["table/weight"], theirs.weight, 1e-4)
