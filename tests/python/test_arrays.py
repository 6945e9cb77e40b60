import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import covey
from support import evaluate

BASE = np.arange(12).reshape(3, 4) % 2


def read_only(array):
    array.flags.writeable = False
    return array


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


FORMS = {
    **{str(t): BASE.astype(t) for t in ("f2", "f4", "f8", "i1", "i8", "u1", "u8", "?", ">f4")},
    "strided": np.repeat(BASE, 2, axis=1).astype("f4")[:, ::2],
    "reversed": BASE[::-1].astype("f4")[::-1],
    "column-major": np.asfortranarray(BASE, "f4"),
    "broadcast": np.broadcast_to(BASE[0], (3, 4)),
    "read-only": read_only(BASE.astype("f4")),
    "unaligned": np.frombuffer(b"\0" + BASE.astype("f4").tobytes(), "f4", offset=1).reshape(3, 4),
    "lists": BASE.tolist(),
    "frame": pd.DataFrame(BASE),
    "dlpack": OnlyDlpack(BASE.astype("f8")),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array_can_be_fed(form):
    x = covey.Graph().input("x", np.float32, (None, 4))
    found = covey.Session(x.graph).run(x + 1, {x: FORMS[form]})
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found, BASE + 1)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint8, np.bool_])
def test_each_graph_type_comes_back_as_itself(dtype):
    found = evaluate(covey.Graph().constant(BASE, dtype))
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, BASE)


def test_a_fitting_array_is_borrowed_and_kept_alive_until_the_source_goes():
    x = np.zeros((2, 3), np.float32)
    source = covey.data.from_arrays({"x": x})
    x[1, 2] = 7
    watcher = weakref.ref(x)
    del x
    assert source.read(1, 1)["x"].tolist() == [[0, 0, 7]]
    del source
    assert watcher() is None


def test_a_result_is_not_copied_and_outlives_later_runs_and_its_session():
    x = covey.Graph().input("x", "f32", [1_000_000])
    session = covey.Session(x.graph)
    first = session.run(x * 2, {x: np.ones(1_000_000)})
    session.run(x * 2, {x: np.zeros(1_000_000)})
    del session, x
    gc.collect()
    assert not first.flags.owndata
    assert first.flags.writeable
    assert (np.from_dlpack(first) == 2).all()


def test_what_is_no_array_of_numbers_is_explained():
    x = covey.Graph().input("x", "i32", [1])
    session = covey.Session(x.graph)
    for bad in (["a"], [1j], [None], np.ma.array([1], mask=[True])):
        with pytest.raises(TypeError, match=r"array of numbers|masked"):
            session.run(x, {x: bad})
    with pytest.raises(covey.DataError, match="x: element 0 is 1099511627776"):
        session.run(x, {x: [2**40]})
    with pytest.raises(TypeError, match="the keys of `inputs`"):
        session.run(x, {"x": [1]})
