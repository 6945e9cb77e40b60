// A model's two files cannot be renamed into place at once. So both are first written with ".next"
// after their names, the weights first, and then renamed in the same order. Whenever that is cut
// short, the graph that goes with the weights is "model.json.next" if that is the only such file.

#include "models/model_files.h"

#include "base/fail.h"
#include "base/file.h"
#include "formats/safetensors.h"
#include "models/model_state.h"
#include "runtime/weights.h"

namespace covey {
namespace {

struct Files {
  explicit Files(const std::filesystem::path& folder)
      : graph(folder / "model.json"),
        weights(folder / kWeightsFile),
        next_graph(folder / "model.json.next"),
        next_weights(folder / "weights.safetensors.next") {}

  bool is_half_renamed() const { return is_present(next_graph) && !is_present(next_weights); }

  /// In the order that keeps `is_half_renamed` false.
  void remove_next() const {
    std::error_code ignored;
    std::filesystem::remove(next_graph, ignored);
    std::filesystem::remove(next_weights, ignored);
  }

  std::filesystem::path graph;
  std::filesystem::path weights;
  std::filesystem::path next_graph;
  std::filesystem::path next_weights;
};

std::shared_ptr<const ModelGraph> decode_graph(std::string_view text, const LoadOptions& options) {
  try {
    return std::make_shared<const ModelGraph>(decode_model_graph(text, options.custom_ops));
  } catch (const ArgumentError& error) {
    fail<DataError>("the model is damaged, or from a newer Covey: {}", error.what());
  }
}

}  // namespace

bool holds_model(const std::filesystem::path& folder) {
  const Files files(folder);
  return is_present(files.graph) || files.is_half_renamed();
}

void Model::save(const std::filesystem::path& folder) const {
  const std::string graph = encode_model_graph(state_->graph());
  make_folder(folder);
  const Files files(folder);
  if (files.is_half_renamed()) replace_file(files.next_graph, files.graph);
  files.remove_next();
  try {
    write_file(files.next_weights, formats::encode_safetensors(state_->weights()));
    write_file(files.next_graph, graph);
    replace_file(files.next_weights, files.weights);
  } catch (...) {
    files.remove_next();
    throw;
  }
  replace_file(files.next_graph, files.graph);
}

Model Model::load(const std::filesystem::path& folder, const LoadOptions& options) {
  const Files files(folder);
  const std::filesystem::path& graph_path =
      files.is_half_renamed() ? files.next_graph : files.graph;
  const auto graph =
      at_place(graph_path.string(), [&] { return decode_graph(read_file(graph_path), options); });
  return at_place(files.weights.string(), [&] {
    return Model(
        std::make_shared<ModelState>(graph, formats::decode_safetensors(read_file(files.weights))));
  });
}

// JSON never holds a zero byte, so one parts the graph from the weights.
std::string Model::to_bytes() const {
  return encode_model_graph(state_->graph()) + '\0' +
         formats::encode_safetensors(state_->weights());
}

Model Model::from_bytes(std::string_view bytes, const LoadOptions& options) {
  const std::size_t end = bytes.find('\0');
  if (end == std::string_view::npos)
    fail<DataError>("these are not the bytes of a model, or not all of them");
  const auto graph = decode_graph(bytes.substr(0, end), options);
  return Model(
      std::make_shared<ModelState>(graph, formats::decode_safetensors(bytes.substr(end + 1))));
}

}  // namespace covey
