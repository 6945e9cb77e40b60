"""ONNX's own tests of single nodes, for each op that docs/onnx.md lists."""

import re
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import covey

PAGE = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text()
OPS = set(re.findall(r"\w+", PAGE.split("## Ops")[1].split("```")[1]))
TYPES = {getattr(TensorProto, name) for name in ("FLOAT", "DOUBLE", "BOOL")} | {
    getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)
}
GRAPH_TYPES = {"f": "f32", "i": "i32", "u": "i32", "b": "boolean"}

# At these positions, inputs decide shapes or options. Exporters store them as constants.
SHAPED = "CumSum|Dropout|Expand|Pad|Reduce.*|Reshape|Resize|Slice|Split|Squeeze|Tile|TopK|Unsqueeze"
SETTINGS = dict.fromkeys(filter(re.compile(SHAPED).fullmatch, OPS), slice(1, None)) | {
    "ConstantOfShape": slice(None),
    "OneHot": slice(1, 2),
    "Range": slice(None),
    "ScatterND": slice(1, 2),
}


def exclusion(case):
    """Why Covey need not pass it, in the words of the page; by what it asks, not by its outcome."""
    graph = case.model.graph
    node = graph.node[0]
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    values = [*graph.input, *graph.output]
    types = {each.type.tensor_type.elem_type for each in values}
    is_window = node.op_type in {"Conv", "ConvTranspose", "MaxPool", "AveragePool"}
    reasons = {
        "other types": not types <= TYPES,
        "3-D windows": is_window and len(values[0].type.tensor_type.shape.dim) == 5,
        "dilated pooling": node.op_type.endswith("Pool") and max(given.get("dilations", [1])) > 1,
        "second outputs": node.op_type in {"Dropout", "MaxPool"} and len(node.output) > 1,
        "training modes": "training" in case.name,
        "cropping": given.get("coordinate_transformation_mode") == b"tf_crop_and_resize",
        "scattering with a reduction": "reduction" in given,
        "padding from the output's size": node.op_type == "ConvTranspose"
        and ("output_shape" in given or "auto_pad" in given),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


with warnings.catch_warnings(action="ignore"):
    CASES = [
        case
        for case in collect_testcases()
        if len(case.model.graph.node) == 1
        and case.model.graph.node[0].op_type in OPS
        and "_expanded" not in case.name
    ]
INCLUDED = [case for case in CASES if not exclusion(case)]


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@pytest.mark.parametrize("case", INCLUDED, ids=lambda case: case.name)
def test_node(case, tmp_path):
    inputs, expected = ([as_array(each) for each in side] for side in case.data_sets[0])
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    # A test has the opset in which its op last changed.
    standard = [each.version for each in model.opset_import if not each.domain]
    model.opset_import.append(helper.make_opsetid("", max([*standard, 11])))
    node = model.graph.node[0]
    arrays = dict(zip([each.name for each in model.graph.input], inputs, strict=True))
    for name in filter(None, node.input[SETTINGS.get(node.op_type, slice(0))]):
        model.graph.initializer.append(numpy_helper.from_array(arrays.pop(name), name))
    onnx.save(model, tmp_path / "node.onnx")

    graph = covey.Graph()
    inputs = {
        name: graph.input(name, GRAPH_TYPES[x.dtype.kind], x.shape) for name, x in arrays.items()
    }
    fed = {name: x.astype("u8") if arrays[name].dtype == "u1" else x for name, x in inputs.items()}
    outputs = covey.models.Onnx(tmp_path / "node.onnx")(graph.scope(), fed)
    session = covey.Session(graph)
    for output, wanted in zip(model.graph.output, expected, strict=True):
        found = session.run(outputs[output.name], {inputs[name]: x for name, x in arrays.items()})
        assert found.shape == wanted.shape
        assert GRAPH_TYPES[found.dtype.kind] == GRAPH_TYPES[wanted.dtype.kind]
        np.testing.assert_allclose(found, wanted, rtol=case.rtol, atol=case.atol)


def test_the_page_has_the_counts_and_every_op_has_a_test():
    assert {case.model.graph.node[0].op_type for case in INCLUDED} == OPS
    stated = {reason: int(count) for count, reason in re.findall(r"\| (\d+) \| (.*?) \|", PAGE)}
    assert stated == Counter(exclusion(case) or "pass" for case in CASES)
