"""Weights that TensorFlow, NumPy, safetensors and PyTorch wrote, and that they read."""

import io
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import tensorflow as tf
import torch

import covey

RANDOM = np.random.default_rng(0)
ARRAYS = {
    "conv/weight": RANDOM.normal(size=(3, 3, 2, 4)).astype(np.float32),
    "double": RANDOM.normal(size=5),
    "step": np.array(2**40),
    "flags": np.array([True, False]),
    "pixels": np.array([[0, 255]], np.uint8),
    "empty": np.zeros((0, 3), np.float32),
    "é": np.array([-3], np.int32),
}


def assert_same(found, expected):
    assert sorted(found) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


def read_with_tensorflow(path):
    reader = tf.train.load_checkpoint(str(path))
    return {
        name: np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()
    }


def save_with_tensorflow(prefix, tensors, slices=None):
    tf.raw_ops.SaveV2(
        prefix=str(prefix),
        tensor_names=list(tensors),
        shape_and_slices=slices or [""] * len(tensors),
        tensors=list(tensors.values()),
    )


def test_the_peers_read_what_covey_writes(tmp_path):
    many = ARRAYS | {f"layer{index}/bias": np.float32([index]) for index in range(500)}
    for name in ("w.safetensors", "w.npz", "first.ckpt", "né.ckpt-2"):
        covey.write_weights(tmp_path / name, many)
    assert_same(safetensors.numpy.load_file(tmp_path / "w.safetensors"), many)
    assert_same(dict(np.load(tmp_path / "w.npz")), many)
    assert_same(read_with_tensorflow(tmp_path), many)
    assert tf.train.latest_checkpoint(tmp_path) == str(tmp_path / "né.ckpt-2")
    assert len(tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths) == 2

    covey.write_weights(tmp_path / "list.npz", {f"arr_{index}": [index] for index in range(12)})
    assert [array[0] for array in np.load(tmp_path / "list.npz").values()] == list(range(12))


def test_covey_reads_what_the_peers_write(tmp_path):
    safetensors.numpy.save_file(ARRAYS, tmp_path / "w.safetensors")
    np.savez_compressed(tmp_path / "w.npz", **{f"{name}:0": ARRAYS[name] for name in ARRAYS})
    save_with_tensorflow(tmp_path / "w.ckpt", ARRAYS | {"text": tf.constant("left out")})
    for name in ("w.safetensors", "w.npz", "w.ckpt"):
        assert_same(covey.read_weights(tmp_path / name), ARRAYS)


def test_every_16_bit_float_is_widened_exactly(tmp_path):
    bits = torch.arange(-(2**15), 2**15, dtype=torch.int16)
    halves = {"f16": bits.view(torch.float16), "bf16": bits.clone().view(torch.bfloat16)}
    safetensors.torch.save_file(halves, tmp_path / "w.safetensors")
    types = {"f16": tf.float16, "bf16": tf.bfloat16}
    save_with_tensorflow(
        tmp_path / "w.ckpt", {name: tf.bitcast(bits.numpy(), kind) for name, kind in types.items()}
    )
    for name in ("w.safetensors", "w.ckpt"):
        assert_same(
            covey.read_weights(tmp_path / name),
            {key: half.float().numpy() for key, half in halves.items()},
        )


def test_checkpoints_of_tensorflow_2_and_of_several_shards(tmp_path):
    state = tf.train.Checkpoint(net=tf.train.Checkpoint(kernel=tf.Variable([[1.0, 2.0]])))
    manager = tf.train.CheckpointManager(state, tmp_path / "é", max_to_keep=3)
    manager.save()
    state.net.kernel.assign_add([[1.0, 1.0]])
    manager.save()
    assert_same(
        covey.read_weights(tmp_path / "é"),
        {"net/kernel": np.float32([[2, 3]]), "save_counter": np.array(2)},
    )

    parts = [str(tmp_path / f"part{index}") for index in range(2)]
    for part, name in zip(parts, ("double", "step"), strict=True):
        save_with_tensorflow(part, {name: ARRAYS[name]})
    tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=str(tmp_path / "m"))
    assert_same(
        covey.read_weights(tmp_path / "m.data-00001-of-00002"), read_with_tensorflow(tmp_path / "m")
    )
    assert_same(covey.read_weights(tmp_path), read_with_tensorflow(tmp_path / "m"))


def test_the_state_of_an_iterator_is_no_weight(tmp_path):
    batches = iter(tf.data.Dataset.range(9).batch(2))
    path = tf.train.Checkpoint(batches=batches, w=tf.Variable([1.0])).write(tmp_path / "c")
    assert_same(covey.read_weights(path), {"w": np.float32([1])})


def test_formats_that_are_not_read_say_what_to_do(tmp_path):
    save_with_tensorflow(tmp_path / "sliced", {"w": np.zeros(2)}, ["4 0,2"])
    tf.raw_ops.Save(filename=str(tmp_path / "old.ckpt"), tensor_names=["w"], data=[np.zeros(2)])
    state = torch.nn.Linear(2, 3).state_dict()
    torch.save(state, tmp_path / "in.pt")
    torch.save(state, tmp_path / "legacy.pth", _use_new_zipfile_serialization=False)
    advice = {
        "sliced": "in slices",
        "old.ckpt": "2016",
        "in.pt": "PyTorch",
        "legacy.pth": "PyTorch",
    }
    for name, said in advice.items():
        with pytest.raises(covey.DataError, match=said):
            covey.read_weights(tmp_path / name)
    safetensors.torch.save_file(torch.load(tmp_path / "in.pt", weights_only=True), tmp_path / "out")
    assert_same(covey.read_weights(tmp_path / "out"), {k: v.numpy() for k, v in state.items()})


def save_pickled(path, items, protocol):
    """As numpy.savez(path, params=items) does, in the protocol of any version of NumPy."""
    params = np.empty(len(items), object)
    params[:] = items
    member = io.BytesIO()
    np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(params))
    pickle.dump(params, member, protocol)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("params.npy", member.getvalue())


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_tensorlayers_pickled_lists(protocol, tmp_path):
    large = RANDOM.normal(size=(300, 70)).astype(np.float32)
    items = [*ARRAYS.values(), large, large.T, large, *(np.float32([i]) for i in range(100))]
    save_pickled(tmp_path / "w.npz", [*items, large.astype(">f4")], protocol)
    expected = {f"arr_{index}": array for index, array in enumerate([*items, large])}
    assert_same(covey.read_weights(tmp_path / "w.npz"), expected)


def test_numpys_own_lists_pickled_or_stacked(tmp_path):
    for items in ([np.ones((2, 3)), np.zeros(3)], [np.ones(3), np.zeros(3)]):
        ragged = items[0].ndim == 2
        np.savez(tmp_path / "w.npz", params=np.array(items, dtype=object if ragged else None))
        assert_same(covey.read_weights(tmp_path / "w.npz"), {"arr_0": items[0], "arr_1": items[1]})


def test_a_pickle_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save_pickled(tmp_path / "w.npz", [np.ones(2), MakesAFolder()], 4)
    with pytest.raises(covey.DataError, match=r"posix\.mkdir"):
        covey.read_weights(tmp_path / "w.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif("COVEY_TEST_DATA" not in os.environ, reason="COVEY_TEST_DATA is not set")
def test_published_checkpoints_give_their_stated_values():
    folder = Path(os.environ["COVEY_TEST_DATA"]) / "tf_checkpoint"
    taxi = covey.read_weights(folder / "taxi")
    assert (len(taxi), taxi["global_step"]) == (60, 1000)
    assert taxi["dnn/hiddenlayer_0/kernel"][0, 0] == pytest.approx(-0.04730912)
    assert_same(taxi, read_with_tensorflow(folder / "taxi" / "model.ckpt-1000"))
    assert covey.read_weights(folder / "snappy") == {"a": 0.5, "a2": 0.5, "b": 2, "c": 3, "c2": 3}
