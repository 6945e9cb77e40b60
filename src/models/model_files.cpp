// A model's two files cannot be renamed into place at once. So both are first written with ".next"
// after their names, the weights first, and then renamed in the same order. Whenever that is cut
// short, the graph that goes with the weights is "model.json.next" if that is the only such file.

#include "models/model_files.h"

#include <ranges>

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

std::string encode_graph(const ModelState& model) {
  ModelGraphs graphs{{model.graph()}, model.shares()};
  for (const Model& member : model.members() | std::views::drop(1))
    graphs.members.push_back(member.state().graph());
  return encode_model_graphs(graphs);
}

ModelGraphs decode_graph(std::string_view text, const LoadOptions& options) {
  try {
    return decode_model_graphs(text, options.custom_ops);
  } catch (const ArgumentError& error) {
    fail<DataError>("the model is damaged, or from a newer Covey: {}", error.what());
  }
}

Model with_weights(const ModelGraphs& graphs, std::string_view bytes) {
  const NamedTensors weights = formats::decode_safetensors(bytes);
  std::vector<Model> members;
  for (const ModelGraph& graph : graphs.members) {
    const std::string prefix = graphs.members.size() == 1 ? "" : fmt::format("{}/", members.size());
    NamedTensors own;
    for (auto next = weights.lower_bound(prefix);
         next != weights.end() && next->first.starts_with(prefix); ++next)
      own[next->first.substr(prefix.size())] = next->second;
    members.emplace_back(
        std::make_shared<ModelState>(std::make_shared<const ModelGraph>(graph), std::move(own)));
  }
  return graphs.shares.empty() ? Model::average(members) : Model::mix(members, graphs.shares);
}

}  // namespace

bool holds_model(const std::filesystem::path& folder) {
  const Files files(folder);
  return is_present(files.graph) || files.is_half_renamed();
}

bool holds_model(const std::filesystem::path& folder, const Model& model) {
  const Files files(folder);
  return !is_present(files.next_graph) && !is_present(files.next_weights) &&
         is_present(files.graph) && file_holds(files.graph, encode_graph(model.state())) &&
         file_holds(files.weights, formats::encode_safetensors(model.state().weights()));
}

void Model::save(const std::filesystem::path& folder) const {
  const std::string graph = encode_graph(*state_);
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
  return at_place(files.weights.string(),
                  [&] { return with_weights(graph, read_file(files.weights)); });
}

// JSON never holds a zero byte, so one parts the graph from the weights.
std::string Model::to_bytes() const {
  return encode_graph(*state_) + '\0' + formats::encode_safetensors(state_->weights());
}

Model Model::from_bytes(std::string_view bytes, const LoadOptions& options) {
  const std::size_t end = bytes.find('\0');
  if (end == std::string_view::npos)
    fail<DataError>("these are not the bytes of a model, or not all of them");
  return with_weights(decode_graph(bytes.substr(0, end), options), bytes.substr(end + 1));
}

}  // namespace covey
