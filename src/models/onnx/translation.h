#pragma once

#include "formats/onnx.h"
#include "models/model_graph.h"

namespace covey::onnx {

/// The outputs of `model` in ONNX's ops. An `ArgumentError` lists those that have no counterpart.
formats::OnnxFile translate(const ModelGraph& model, const NamedTensors& weights);

}  // namespace covey::onnx
