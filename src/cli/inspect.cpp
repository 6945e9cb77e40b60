// Each kind of thing is described once, as JSON, and the text is made from that.

#include <strings.h>

#include <algorithm>

#include "base/file.h"
#include "base/text_table.h"
#include "base/wording.h"
#include "cli/model_data.h"
#include "cli/terminal.h"
#include "config/candidates.h"
#include "config/data_settings.h"
#include "config/recipe.h"
#include "covey/train.h"
#include "data/images/masks.h"
#include "data/images/preview.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/image.h"
#include "formats/json.h"
#include "formats/weight_files.h"
#include "graph/summary.h"
#include "models/model_state.h"
#include "models/onnx/site.h"
#include "models/ready/sources.h"

namespace covey::cli {
namespace {

using formats::Json;

Json list_fields(const std::vector<data::Field>& fields) {
  Json list = Json::array();
  for (const auto& [name, dtype, shape] : fields) {
    list.push_back(
        {{"name", name}, {"dtype", to_string(dtype)}, {"shape", formats::shape_to_json(shape)}});
  }
  return list;
}

Json describe_data(const data::Source& source) {
  constexpr std::size_t kMostClassesListed = 1000;
  Json document = {{"format", source.format()},
                   {"records", source.size()},
                   {"fields", list_fields(source.fields())}};
  if (!source.notes().empty()) document["notes"] = source.notes();
  if (!source.warnings().empty()) document["warnings"] = source.warnings();
  const data::Field* target = data::find_field(source, data::kTargetField);
  const bool has_masks = data::has_mask_files(source) && target->shape.is_known();
  if (target == nullptr || target->dtype == DType::f32 || (target->shape.size() != 1 && !has_masks))
    return document;
  const data::Survey labels = data::survey(source, data::kTargetField);
  if (labels.counts.size() > kMostClassesListed) return document;
  for (const auto& [label, count] : labels.counts) {
    const bool has_name = label >= 0 && label < std::ssize(source.classes());
    document["classes"].push_back(
        {{"class", has_name ? Json(source.classes()[label]) : Json(label)},
         {has_masks ? "pixels" : "records", count}});
  }
  return document;
}

Json describe_weights(const std::string& format, const NamedTensors& weights) {
  std::vector<data::Field> tensors;
  std::int64_t total = 0;
  for (const auto& [name, tensor] : weights) {
    tensors.push_back({name, tensor.dtype(), tensor.shape()});
    total += tensor.size();
  }
  return {{"format", format}, {"parameters", total}, {"tensors", list_fields(tensors)}};
}

void add_layers(const Graph& graph, Json& document) {
  const std::vector<SummaryRow> rows = summarize(graph.scope());
  std::int64_t total = 0;
  for (const SummaryRow& row : rows) total += row.parameters;
  document.emplace("parameters", total);
  for (const SummaryRow& row : rows) {
    document["layers"].push_back(
        {{"name", row.path},
         {"type", row.kind},
         {"shape", formats::shape_to_json(row.output.value_or(Shape()).slice(1))},
         {"parameters", row.parameters}});
  }
}

Json describe_model(const Model& model) {
  Json document = describe_weights("model", model.weights());
  document["inputs"] = list_fields(model.inputs());
  document["outputs"] = list_fields(model.outputs());
  if (const auto table = model.state().graph().preprocessing.find<data::TableCoding>();
      table && table->per && model.state().has_groups()) {
    const std::vector<GroupResult> groups = model.groups();
    document["per"] = table->per->name;
    document["groups"] = groups.size();
    document["own_models"] = std::ranges::count(groups, GroupStatus::own, &GroupResult::status);
  }
  add_layers(model.state().graph().graph, document);
  return document;
}

/// The names of the nodes' outputs are what `end_with` takes.
Json describe_onnx(const std::filesystem::path& path) {
  const detail::OnnxNetwork network(path);
  const formats::OnnxFile& file = network.file();
  Json document = describe_weights("onnx", file.initializers);
  document["opset"] = file.opset;
  for (const auto& [key, values] :
       {std::pair("inputs", &file.inputs), {"outputs", &file.outputs}}) {
    std::vector<data::Field> fields;
    for (const auto& [name, dtype, shape] : *values)
      fields.push_back({name, dtype.value_or(DType::f32), shape.value_or(Shape())});
    document[key] = list_fields(fields);
  }
  for (const auto& [key, role] : {std::pair("doubtful_weights", onnx::WeightRole::doubtful),
                                  {"fixed_weights", onnx::WeightRole::fixed}}) {
    for (const std::string& name : network.paths_with(role))
      document[key].push_back({{"name", name}});
  }
  for (const formats::OnnxNode& node : file.nodes) {
    if (node.op == "Constant") continue;
    const bool is_supported = onnx::find_op(node.op) != nullptr;
    document["values"].push_back(
        {{"name", join(node.outputs)}, {"op", node.op + (is_supported ? "" : " (not supported)")}});
  }
  return document;
}

/// Of a sweep, the first trial's model.
Json describe_config(const TrialList& sweep) {
  const TrialRequest& first = sweep.requests.front();
  Graph graph;
  try {
    graph = build_inference_graph(first.trial, *first.data, sweep.ranking).graph;
  } catch (Error& error) {
    first.config->add_place(error);
    throw;
  }
  Json document = {{"format", "config"},
                   {"trials", sweep.requests.size()},
                   {"metric", sweep.ranking.full_name()}};
  add_layers(graph, document);
  return document;
}

void write_preview(const Arguments& arguments, const data::Source& source, std::int64_t seed) {
  if (arguments.preview.empty()) return;
  write_file(arguments.preview, formats::encode_png(data::preview_sheet(source, seed)));
  print_message(fmt::format("Wrote {}.\n", arguments.preview));
}

Json describe(const Arguments& arguments) {
  const std::filesystem::path path = arguments.path;
  if (!arguments.preview.empty() && std::filesystem::path(arguments.preview).extension() != ".png")
    fail<ArgumentError>("--preview {}: the name must end in .png", arguments.preview);
  if (std::error_code ignored; std::filesystem::equivalent(arguments.preview, path, ignored))
    fail<ArgumentError>("--preview {}: that is the data; choose another name", arguments.preview);
  if (strcasecmp(path.extension().c_str(), ".toml") == 0) {
    config::ConfigText text = config::config_in_file(path, arguments.set, arguments.read_columns);
    if (config::has_recipe(text)) config::write_out_recipe(text);
    const config::SweepConfig read = config::read_sweep(std::move(text));
    const TrialList sweep = list_trials(config::open_candidates(read), read.options, nullptr);
    const TrainingData& data = *sweep.requests.front().data;
    write_preview(arguments, data.dataset().train, data.dataset().seed);
    Json document = describe_config(sweep);
    std::vector<std::string> notes = data.notes();
    std::ranges::copy(data.warnings(), std::back_inserter(notes));
    if (!notes.empty()) document["notes"] = notes;
    if (!data.warnings().empty()) document["warnings"] = data.warnings();
    return document;
  }
  const bool is_model = holds_model_or_run(path) || models::names_pretrained_network(path);
  const bool is_onnx = strcasecmp(path.extension().c_str(), ".onnx") == 0;
  if (!is_model && !is_onnx && !formats::holds_weights(path)) {
    const config::DataSettings settings =
        config::parse_data_settings(arguments.set, arguments.read_columns);
    const data::Source source = settings.augmented(data::open(path, settings.options));
    write_preview(arguments, source, 0);
    return describe_data(source);
  }
  if (!arguments.set.empty() || !arguments.preview.empty())
    fail<ArgumentError>("--set and --preview are for a data set or a config");
  if (is_model) return describe_model(load(path));
  if (is_onnx) return describe_onnx(path);
  const formats::WeightFile file = formats::read_weight_file(path);
  return describe_weights(file.format, file.tensors);
}

std::string cell_of(const Json& value) {
  if (value.is_array()) return to_string(formats::shape_from_json(value));
  return value.is_string() ? value.get<std::string>() : with_commas(value.get<std::int64_t>());
}

/// Single values first, and then a table for each list.
std::string as_text(const Json& document) {
  std::vector<TextRow> facts;
  std::string tables;
  for (const auto& entry : document.items()) {
    if (!entry.value().is_array()) {
      facts.push_back({entry.key(), cell_of(entry.value())});
    } else if (entry.key() == "notes") {
      tables += "\n" + printable(join(entry.value().get<std::vector<std::string>>(), "\n")) + "\n";
    } else if (!entry.value().empty() && entry.key() != "warnings") {  // They are among the notes.
      std::vector<TextRow> rows(1);
      for (const auto& column : entry.value().front().items())
        rows[0].push_back(column.key() == "name" ? entry.key() : column.key());
      for (const Json& record : entry.value())
        std::ranges::transform(record, std::back_inserter(rows.emplace_back()), cell_of);
      tables += "\n" + format_table(rows);
    }
  }
  return format_table(facts) + tables;
}

}  // namespace

int inspect(const Arguments& arguments) {
  const Json document = describe(arguments);
  print_result(arguments.json ? formats::write_json(document) + "\n" : as_text(document));
  return kDone;
}

}  // namespace covey::cli
