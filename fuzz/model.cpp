// "model.json", with the coding of tables and the recipe for images.

#include "covey/error.h"
#include "models/model_graph.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    for (const covey::ModelGraph& graph :
         covey::decode_model_graphs({reinterpret_cast<const char*>(data), size}, {}).members)
      covey::encode_model_graphs({{graph}});
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
