"""TensorFlow, py-lmdb and NumPy read what Covey packs, and Covey reads what they write."""

import io

import lmdb
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from PIL import Image

from covey import data

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(0, 256, (40, 50, 30, 3), dtype=np.uint8)
FLOATS = RANDOM.normal(size=(40, 2, 5, 3)).astype(np.float32)
LABELS = RANDOM.integers(0, 10, 40, dtype=np.int32)


def datum_class():
    """Caffe's Datum, for Google's own protobuf runtime."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="caffe.proto", syntax="proto2")
    message = file.message_type.add(name="Datum")
    types = {"data": kinds.TYPE_BYTES, "float_data": kinds.TYPE_FLOAT, "encoded": kinds.TYPE_BOOL}
    names = ["channels", "height", "width", "data", "label", "float_data", "encoded"]
    for number, name in enumerate(names, 1):
        label = kinds.LABEL_REPEATED if name == "float_data" else kinds.LABEL_OPTIONAL
        message.field.add(
            name=name, number=number, type=types.get(name, kinds.TYPE_INT32), label=label
        )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Datum"))


Datum = datum_class()


def planes(image):
    return image[:, :, ::-1].transpose(2, 0, 1)


def png(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "PNG")
    return file.getvalue()


def assert_holds(path, **arrays):
    source = data.open(path)
    found = source.read(0, len(source))
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


@pytest.mark.parametrize("images", [IMAGES, FLOATS])
def test_py_lmdb_reads_a_packed_database(images, tmp_path):
    data.pack((images, LABELS), tmp_path / "a.lmdb")
    with lmdb.open(str(tmp_path / "a.lmdb"), readonly=True) as database, database.begin() as view:
        records = list(view.cursor())
    assert [key for key, _ in records] == [b"%08d" % i for i in range(40)]
    for (_, value), image, label in zip(records, images, LABELS, strict=True):
        datum = Datum.FromString(value)
        values = np.frombuffer(datum.data, np.uint8) if datum.data else np.array(datum.float_data)
        found = values.reshape(datum.channels, datum.height, datum.width)
        np.testing.assert_array_equal(found, planes(image))
        assert datum.label == label


@pytest.mark.parametrize("kind", ["raw", "float", "encoded"])
@pytest.mark.parametrize("subdir", [True, False])
def test_covey_reads_a_database_that_py_lmdb_has_open(kind, subdir, tmp_path):
    images = FLOATS if kind == "float" else IMAGES
    with lmdb.open(str(tmp_path / "db"), subdir=subdir, map_size=1 << 26) as database:
        for i in RANDOM.permutation(40):
            height, width, _ = images[i].shape
            sizes = {"channels": 3, "height": height, "width": width}
            if kind == "encoded":
                datum = Datum(data=png(images[i]), encoded=True)
            elif kind == "raw":
                datum = Datum(data=planes(images[i]).tobytes(), **sizes)
            else:
                datum = Datum(float_data=planes(images[i]).ravel(), **sizes)
            datum.label = LABELS[i]
            with database.begin(write=True) as change:
                change.put(b"%03d_photo.jpg" % i, datum.SerializeToString())
        assert_holds(tmp_path / "db", x=images, y=LABELS)


@pytest.mark.parametrize(("name", "compression"), [("a.tfrecord", ""), ("a.tfrecord.gz", "GZIP")])
def test_tensorflow_reads_packed_examples(name, compression, tmp_path):
    data.pack({"x": IMAGES, "y": LABELS, "z": FLOATS}, tmp_path / name)
    records = next(iter(tf.data.TFRecordDataset(str(tmp_path / name), compression).batch(100)))
    found = tf.io.parse_example(
        records,
        {
            "x": tf.io.FixedLenFeature([], tf.string),
            "x/shape": tf.io.FixedLenFeature([3], tf.int64),
            "y": tf.io.FixedLenFeature([], tf.int64),
            "z": tf.io.FixedLenFeature([2, 5, 3], tf.float32),
        },
    )
    pixels = tf.io.decode_raw(found["x"], tf.uint8).numpy()
    np.testing.assert_array_equal(pixels.reshape(-1, *found["x/shape"][0].numpy()), IMAGES)
    np.testing.assert_array_equal(found["y"], LABELS)
    np.testing.assert_array_equal(found["z"], FLOATS)


def feature(value):
    if isinstance(value, bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))
    values = np.ravel(value)
    if values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def features(values):
    return tf.train.Features(feature={name: feature(value) for name, value in values.items()})


def write_records(path, messages, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for message in messages:
            writer.write(message.SerializeToString())
    return path


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
@pytest.mark.parametrize(
    ("images", "describe"),
    [
        (IMAGES, lambda image: {"image/encoded": png(image), "image/format": b"png"}),
        (IMAGES, lambda image: {"image_raw": image.tobytes(), "height": 50, "width": 30}),
        (FLOATS, lambda image: {"image": image, "shape": image.shape}),
    ],
)
def test_covey_reads_tensorflows_examples(images, describe, compression, tmp_path):
    examples = [
        tf.train.Example(features=features({**describe(image), "label": label}))
        for image, label in zip(images, LABELS, strict=True)
    ]
    assert_holds(write_records(tmp_path / "a", examples, compression), x=images, y=LABELS)


def test_sequences_are_padded_as_tensorflow_pads_them(tmp_path):
    examples = [tf.train.SequenceExample(context=features({"label": label})) for label in LABELS]
    for example, length in zip(examples, RANDOM.integers(1, 9, 40), strict=True):
        steps = [feature(RANDOM.normal(size=3)) for _ in range(length)]
        example.feature_lists.feature_list["frames"].feature.extend(steps)
    _, padded, lengths = tf.io.parse_sequence_example(
        [example.SerializeToString() for example in examples],
        sequence_features={"frames": tf.io.FixedLenSequenceFeature([3], tf.float32)},
    )
    assert_holds(
        write_records(tmp_path / "a", examples),
        x=padded["frames"].numpy(),
        x_length=lengths["frames"].numpy().astype(np.int32),
        y=LABELS,
    )


def test_numpy_reads_a_packed_archive(tmp_path):
    data.pack((IMAGES, LABELS), tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays.files == ["x", "y"]
        np.testing.assert_array_equal(arrays["x"], IMAGES, strict=True)
        np.testing.assert_array_equal(arrays["y"], LABELS, strict=True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_covey_reads_numpys_archive_beside_its_strings(save, tmp_path):
    names = np.array(["cat", "a rather long name"])
    save(tmp_path / "a.npz", x=np.asfortranarray(IMAGES), y=LABELS, names=names, more={"a": 1})
    assert_holds(tmp_path / "a.npz", x=IMAGES, y=LABELS)


@pytest.mark.parametrize("subdir", [True, False])
def test_a_database_of_lmdb_1_is_named(subdir, tmp_path):
    lmdb.open(str(tmp_path / "db"), subdir=subdir, lib_version=1).close()
    with pytest.raises(ValueError, match=r"a database of LMDB 1\.0"):
        data.open(tmp_path / "db")
