#include "covey/onnx.h"

#include "covey/error.h"
#include "covey/graph.h"
#include "graph/ops/rules.h"
#include "input_file.h"
#include "models/onnx/network.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey;
  const fuzz::InputAsFile file(data, size);
  try {
    const auto network = std::make_shared<const detail::OnnxNetwork>(file.path());
    const Graph graph;
    NamedValues inputs;
    for (const auto& [name, dtype, shape] : network->file().inputs)
      inputs[name] =
          graph.input(name, graph_dtype(dtype.value_or(DType::f32)), shape.value_or(Shape()));
    models::Onnx(network, {})(graph.scope(), inputs);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
