// A model's two files cannot be renamed into place at once. So both are first written with ".next"
// after their names, the weights first, and then renamed in the same order. Whenever that is cut
// short, the graph that goes with the weights is "model.json.next" if that is the only such file.
// A file of groups is named after its contents, so it is written first and the old one removed
// last.

#include "models/model_files.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/file.h"
#include "base/output_file.h"
#include "data/text/vocabularies.h"
#include "formats/safetensors.h"
#include "models/average.h"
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

/// In the metadata of a base.
constexpr const char* kTokenizerKey = "tokenizer";

constexpr std::string_view kGroupsPrefix = "groups-";
constexpr std::string_view kGroupsExtension = ".bin";

std::string file_name_of(const StoredGroups& groups) {
  return fmt::format("{}{:08x}{}", kGroupsPrefix, groups.checksum, kGroupsExtension);
}

/// Of those members that have one.
std::vector<std::shared_ptr<const GroupTable>> group_tables(const Model& model) {
  std::vector<std::shared_ptr<const GroupTable>> tables;
  for (const Model& member : members_or_itself(model)) {
    if (member.state().groups()) tables.push_back(member.state().groups());
  }
  return tables;
}

std::string encode_graph(const Model& model, bool lacks_tokenizer = false) {
  ModelGraphs graphs{.shares = model.state().shares(),
                     .owners = model.state().owners(),
                     .lacks_tokenizer = lacks_tokenizer};
  for (const Model& member : members_or_itself(model)) {
    if (const auto& groups = member.state().groups())
      graphs.groups[graphs.members.size()] = groups->stored();
    graphs.members.push_back(member.state().graph());
  }
  return encode_model_graphs(graphs);
}

ModelGraphs decode_graph(std::string_view text, const LoadOptions& options,
                         const std::function<std::string()>& tokenizer = nullptr) {
  try {
    return decode_model_graphs(text, options.custom_ops, tokenizer);
  } catch (const ArgumentError& error) {
    fail<DataError>("the model is damaged, or from a newer Covey: {}", error.what());
  }
}

using GroupTables = std::map<std::size_t, std::shared_ptr<const GroupTable>>;

std::shared_ptr<const GroupTable> read_groups(
    const ModelGraph& graph, const StoredGroups& stored,
    const std::shared_ptr<const formats::Storage>& storage) {
  auto table = std::make_shared<GroupTable>(graph);
  if (table->add_records(storage) != storage->size() || table->stored() != stored)
    fail<DataError>("the model's groups are damaged, or are those of another model");
  return table;
}

std::shared_ptr<const GroupTable> read_groups(const ModelGraph& graph, const StoredGroups& stored,
                                              const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / file_name_of(stored);
  const auto storage = std::make_shared<formats::FileStorage>(path);
  return at_place(path.string(), [&] { return read_groups(graph, stored, storage); });
}

bool holds_groups(const std::filesystem::path& folder, const Model& model) {
  try {
    for (const Model& member : members_or_itself(model)) {
      if (const auto& groups = member.state().groups())
        read_groups(member.state().graph(), groups->stored(), folder);
    }
  } catch (const Error&) {
    return false;
  }
  return true;
}

/// Returns the names of the files.
std::set<std::string> write_groups(const std::filesystem::path& folder, const Model& model) {
  std::set<std::string> names;
  for (const auto& table : group_tables(model)) {
    OutputFile file(folder / *names.insert(file_name_of(table->stored())).first);
    table->write([&](std::string_view record) { file.write(record); });
    file.commit();
  }
  return names;
}

void remove_other_groups(const std::filesystem::path& folder, const std::set<std::string>& kept) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.size() == file_name_of({}).size() && name.starts_with(kGroupsPrefix) &&
        name.ends_with(kGroupsExtension) && !kept.contains(name))
      std::filesystem::remove(entry.path(), ignored);
  }
}

Model with_weights(const ModelGraphs& graphs, const NamedTensors& weights, GroupTables tables) {
  std::vector<Model> members;
  for (const ModelGraph& graph : graphs.members) {
    const std::string prefix = graphs.members.size() == 1 ? "" : fmt::format("{}/", members.size());
    NamedTensors own;
    for (auto next = weights.lower_bound(prefix);
         next != weights.end() && next->first.starts_with(prefix); ++next)
      own[next->first.substr(prefix.size())] = next->second;
    members.emplace_back(std::make_shared<ModelState>(std::make_shared<const ModelGraph>(graph),
                                                      std::move(own), tables[members.size()]));
  }
  return assemble(members, graphs.shares, graphs.owners);
}

/// What a model's two files are to hold.
struct ModelContents {
  std::string graph;
  std::string weights;
};

ModelContents whole_contents(const Model& model) {
  return {encode_graph(model), formats::encode_safetensors(model.state().weights())};
}

/// Writes the base if it is new.
ModelContents contents_beside(const SharedBase& shared, const std::filesystem::path& folder,
                              const Model& model) {
  const ModelGraph& graph = model.state().graph();
  if (graph.provenance.empty() || !model.state().members().empty()) return whole_contents(model);
  NamedTensors own = model.state().weights();
  formats::WeightFile base;
  for (const Node* variable : graph.graph.state().variables()) {
    if (variable->role == Role::frozen) base.tensors.insert(own.extract(variable->label));
  }
  if (base.tensors.empty()) return whole_contents(model);
  if (const auto text = data::find_text_coding(graph.preprocessing); text && text->tokenizer)
    base.metadata[kTokenizerKey] = text->tokenizer->to_json();
  const std::string name = shared.files->keep(base, folder / shared.way);
  return {encode_graph(model, true),
          formats::encode_safetensors(own, {{formats::kBaseKey, shared.way / name}})};
}

void write_model(const std::filesystem::path& folder, const Model& model,
                 const ModelContents& contents) {
  make_folder(folder);
  const Files files(folder);
  if (files.is_half_renamed()) replace_file(files.next_graph, files.graph);
  files.remove_next();
  const std::set<std::string> of_groups = write_groups(folder, model);
  try {
    write_file(files.next_weights, contents.weights);
    write_file(files.next_graph, contents.graph);
    replace_file(files.next_weights, files.weights);
  } catch (...) {
    files.remove_next();
    throw;
  }
  replace_file(files.next_graph, files.graph);
  remove_other_groups(folder, of_groups);
}

}  // namespace

bool holds_model(const std::filesystem::path& folder) {
  const Files files(folder);
  return is_present(files.graph) || files.is_half_renamed();
}

LoadOptions load_options_for(const ModelGraph& model) {
  LoadOptions options;
  for (const Node* node : ancestors(model.roots())) {
    if (node->custom) options.custom_ops.push_back(*node->custom);
  }
  return options;
}

void update_model(const std::filesystem::path& folder, const Model& model, const SharedBase& base) {
  const Files files(folder);
  const ModelContents contents = contents_beside(base, folder, model);
  const bool is_there = !is_present(files.next_graph) && !is_present(files.next_weights) &&
                        file_holds(files.graph, contents.graph) &&
                        file_holds(files.weights, contents.weights) && holds_groups(folder, model);
  if (!is_there) write_model(folder, model, contents);
}

void Model::save(const std::filesystem::path& folder) const {
  write_model(folder, *this, whole_contents(*this));
}

Model load_model(const std::filesystem::path& folder, const LoadOptions& options,
                 formats::BaseFiles& base_files) {
  const Files files(folder);
  const std::filesystem::path& graph_path =
      files.is_half_renamed() ? files.next_graph : files.graph;
  formats::WeightFile weights;
  const auto read_weights = [&] {
    if (!weights.format.empty()) return;
    weights = {"safetensors", {}};
    weights.tensors = formats::read_safetensors(files.weights, &weights.metadata);
    base_files.complete(weights, folder);
  };
  // The graph goes first, since it tells of a newer format.
  const auto graph = at_place(graph_path.string(), [&] {
    return decode_graph(read_file(graph_path), options, [&] {
      read_weights();
      return weights.metadata[kTokenizerKey];
    });
  });
  at_place(files.weights.string(), read_weights);
  GroupTables tables;
  for (const auto& [member, stored] : graph.groups)
    tables[member] = read_groups(graph.members[member], stored, folder);
  return at_place(files.weights.string(),
                  [&] { return with_weights(graph, weights.tensors, tables); });
}

Model Model::load(const std::filesystem::path& folder, const LoadOptions& options) {
  formats::BaseFiles files;
  return load_model(folder, options, files);
}

// JSON never holds a zero byte, so one parts the graph from any groups and the weights.
std::string Model::to_bytes() const {
  std::string bytes = encode_graph(*this) + '\0';
  for (const auto& table : group_tables(*this))
    table->write([&](std::string_view record) { bytes += record; });
  return bytes += formats::encode_safetensors(state_->weights());
}

Model Model::from_bytes(std::string_view bytes, const LoadOptions& options) {
  const std::size_t end = bytes.find('\0');
  if (end == std::string_view::npos)
    fail<DataError>("these are not the bytes of a model, or not all of them");
  const ModelGraphs graphs = decode_graph(bytes.substr(0, end), options);
  bytes.remove_prefix(end + 1);
  GroupTables tables;
  for (const auto& [member, stored] : graphs.groups) {
    const std::string_view own = bytes.substr(0, stored.bytes);
    tables[member] = read_groups(graphs.members[member], stored, storage_of(own));
    bytes.remove_prefix(own.size());
  }
  return with_weights(graphs, formats::decode_safetensors(bytes), tables);
}

}  // namespace covey
