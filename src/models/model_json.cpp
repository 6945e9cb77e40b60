// A model's graph to and from the text of "model.json".

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/dtype.h"
#include "base/names.h"
#include "covey/nn/initializers.h"
#include "covey/ops.h"
#include "data/images/decoding.h"
#include "data/preprocessing.h"
#include "formats/json_integers.h"
#include "models/model_graph.h"
#include "nn/goal.h"

namespace covey {
namespace {

using detail::MetricKind;
using formats::Json;
using nn::kGoals;

constexpr int kFormat = 2;

constexpr Names<MetricKind, 9> kMetricKinds = {
    {{"mean", MetricKind::mean},
     {"root_mean", MetricKind::root_mean},
     {"balanced_accuracy", MetricKind::balanced_accuracy},
     {"f1", MetricKind::f1},
     {"roc_auc", MetricKind::roc_auc},
     {"average_precision", MetricKind::average_precision},
     {"r2", MetricKind::r2},
     {"exponential_mean", MetricKind::exponential_mean},
     {"iou", MetricKind::iou}}};

constexpr Names<data::TargetKind, 4> kTargetKinds = {
    {{"numbers", data::TargetKind::numbers},
     {"labels", data::TargetKind::labels},
     {"probabilities", data::TargetKind::probabilities},
     {"distributions", data::TargetKind::distributions}}};

constexpr Names<Role, 3> kRoles = {
    {{"trainable", Role::trainable}, {"frozen", Role::frozen}, {"state", Role::state}}};

/// JSON has no numbers for these.
constexpr Names<double, 3> kNotFinite = {{{"nan", std::numeric_limits<double>::quiet_NaN()},
                                          {"inf", std::numeric_limits<double>::infinity()},
                                          {"-inf", -std::numeric_limits<double>::infinity()}}};

Json encode_values(const Tensor& tensor) {
  const Tensor numbers = tensor.to(DType::f64);
  Json values = Json::array();
  for (const double number : numbers.values<double>()) {
    if (std::isfinite(number)) {
      values.push_back(number);
    } else {
      values.push_back(std::isnan(number) ? "nan" : name_of(kNotFinite, number));
    }
  }
  return values;
}

Tensor decode_values(const Json& values, const TensorType& type) {
  std::vector<double> numbers;
  for (const Json& value : values) {
    numbers.push_back(value.is_string() ? choose(kNotFinite, "number", value.get<std::string>())
                                        : value.get<double>());
  }
  return Tensor(type.shape, numbers).to(type.dtype);
}

/// A value is written as [the node's position, its output].
class Encoder {
 public:
  explicit Encoder(const std::vector<Edge>& roots) {
    for (const Node* node : ancestors(roots)) {
      positions_[node] = nodes_.size();
      nodes_.push_back(encode(*node));
    }
  }

  const Json& nodes() const { return nodes_; }
  Json reference(Edge edge) const { return {positions_.at(edge.node), edge.output}; }

 private:
  std::string name_once(const CustomOp& op) {
    if (custom_ops_.try_emplace(op.name(), op).first->second != op) {
      fail<ArgumentError>(
          "the model cannot be saved: two of its custom ops are named \"{}\"; use one "
          "CustomOp in both places, or give each its own name",
          op.name());
    }
    return op.name();
  }

  Json encode(const Node& node) {
    Json entry = {{"op", definition_of(node.op).name}};
    if (node.custom) entry["custom"] = name_once(*node.custom);
    if (!node.label.empty()) entry["name"] = node.label;
    if (node.inputs.empty()) {
      entry["dtype"] = to_string(node.outputs[0].dtype);
      entry["shape"] = formats::shape_to_json(node.outputs[0].shape);
    }
    if (node.op == Op::variable) entry["role"] = name_of(kRoles, node.role);
    if (node.op == Op::constant) entry["values"] = encode_values(node.constant);
    for (const Edge input : node.inputs) entry["inputs"].push_back(reference(input));
    for (const auto& [name, list] : node.attributes.entries()) entry["attributes"][name] = list;
    return entry;
  }

  Json nodes_ = Json::array();
  std::map<const Node*, std::size_t> positions_;
  std::map<std::string, CustomOp> custom_ops_;
};

class Decoder {
 public:
  Decoder(const Json& nodes, const std::vector<CustomOp>& custom_ops, ModelGraph& model)
      : custom_ops_(custom_ops), model_(model) {
    for (const Json& entry : nodes) {
      outputs_.push_back(
          at_place(fmt::format("node {}", outputs_.size()), [&] { return decode(entry); }));
    }
  }

  Value value(const Json& reference) const {
    const auto [node, output] =
        formats::whole_numbers(reference).get<std::pair<std::size_t, std::size_t>>();
    if (node >= outputs_.size() || output >= outputs_[node].size()) {
      fail<DataError>("there is no output {} of a node {}", output, node);
    }
    return outputs_[node][output];
  }

 private:
  std::vector<Value> decode(const Json& entry) {
    const Op op = definition_of(entry.at("op").get<std::string>()).op;
    const std::string name = entry.value("name", "");
    if (definition_of(op).input_count == 0) return {decode_leaf(op, name, entry)};
    std::vector<Value> inputs;
    for (const Json& input : entry.at("inputs")) inputs.push_back(value(input));
    Attributes attributes;
    const Json lists = entry.value("attributes", Json::object());
    for (const auto& list : lists.items())
      attributes.set(list.key(),
                     formats::whole_numbers(list.value()).get<std::vector<std::int64_t>>());
    const NodeLabel label(model_.graph.state(), name);
    return add_node(op, inputs, std::move(attributes), find_custom(op, entry));
  }

  std::optional<CustomOp> find_custom(Op op, const Json& entry) const {
    if (op != Op::custom && op != Op::custom_gradient) return std::nullopt;
    const std::string name = entry.at("custom").get<std::string>();
    const auto found = std::ranges::find(custom_ops_, name, &CustomOp::name);
    if (found == custom_ops_.end())
      fail<DataError>("the model uses the custom op \"{}\"; load it with that among custom_ops",
                      name);
    return *found;
  }

  Value decode_leaf(Op op, const std::string& name, const Json& entry) {
    const TensorType type{parse_dtype(entry.at("dtype").get<std::string>()),
                          formats::shape_from_json(formats::whole_numbers(entry.at("shape")))};
    if (op == Op::constant) return model_.graph.constant(decode_values(entry.at("values"), type));
    if (op == Op::input) {
      if (type.shape.rank() == 0 || !type.shape.slice(2).is_known())
        fail<DataError>("{} is no batch of samples", type.shape);
      return model_.inputs[name] = model_.graph.input(name, type.dtype, type.shape);
    }
    const auto unused = [&](const Scope& scope, const Shape& shape) {
      return cast(nn::zeros()(scope, shape), type.dtype);
    };
    const Role role = choose(kRoles, "role", entry.at("role").get<std::string>());
    const Scope root = model_.graph.scope();
    return (role == Role::frozen ? root.frozen() : root)
        .variable(name, type.shape, unused, {.trainable = role != Role::state});
  }

  const std::vector<CustomOp>& custom_ops_;
  ModelGraph& model_;
  std::vector<std::vector<Value>> outputs_;
};

Json provenance_to_json(const Provenance& provenance) {
  Json json = {{"transformers", Json::object()}, {"adapters", Json::object()}};
  for (const auto& [path, own] : provenance.transformers) {
    json["transformers"][path] = {{"source", own.source},
                                  {"model_type", own.model_type},
                                  {"tokenizer", own.tokenizer},
                                  {"has_head", own.has_head}};
  }
  for (const auto& [path, own] : provenance.adapters)
    json["adapters"][path] = {
        {"weight", own.weight}, {"alpha", own.alpha}, {"dropout", own.dropout}};
  return json;
}

Provenance provenance_from_json(const Json& json) {
  Provenance provenance;
  for (const auto& entry : json.at("transformers").items()) {
    const Json& own = entry.value();
    provenance.transformers[entry.key()] = {own.at("source"), own.at("model_type"),
                                            formats::whole_numbers(own.at("tokenizer")),
                                            own.at("has_head")};
  }
  for (const auto& entry : json.at("adapters").items()) {
    const Json& own = entry.value();
    provenance.adapters[entry.key()] = {own.at("weight"), own.at("alpha"), own.at("dropout")};
  }
  return provenance;
}

/// Null if there is none.
Json* tokenizer_in(Json& preparation) {
  const Json::json_pointer place("/table/text/tokenizer");
  return preparation.contains(place) ? &preparation.at(place) : nullptr;
}

ModelGraph decode_document(const Json& document, const std::vector<CustomOp>& custom_ops,
                           const std::function<std::string()>& tokenizer) {
  formats::require_format(document, kFormat);
  ModelGraph model{.classes = document.at("classes").get<std::vector<std::string>>()};
  if (document.contains("targets")) {
    model.target_kind =
        choose(kTargetKinds, "kind of targets", document.at("targets").get<std::string>());
  }
  Json preparation = document.at("preparation");
  if (Json* own = tokenizer_in(preparation); own != nullptr && own->is_null() && tokenizer)
    *own = tokenizer();
  model.preprocessing = data::preprocessing_from_json(preparation);
  if (document.contains("provenance"))
    model.provenance = provenance_from_json(document.at("provenance"));
  model.batch_size = document.value("batch_size", model.batch_size);
  model.scales_bytes = document.value("scales_bytes", true);
  model.quantiles = document.value("quantiles", model.quantiles);
  if (model.batch_size < 1) fail<DataError>("the file is damaged: its batch_size is below 1");
  const Decoder decoder(document.at("nodes"), custom_ops, model);
  // One that was trained on arrays takes picture files too.
  const auto takes_pictures = [](const auto& input) { return input.second.shape().rank() == 4; };
  if (document.at("format") == 1 && std::ranges::any_of(model.inputs, takes_pictures))
    model.preprocessing.edit<data::PictureDecoding>().background = formats::Background::none;
  GraphState& graph = model.graph.state();
  for (const Json& layer : document.at("layers")) {
    model.layers.push_back({layer.at("name").get<std::string>(),
                            layer.at("type").get<std::string>(),
                            graph.edge(decoder.value(layer.at("output")))});
  }
  graph.building().layers = model.layers;
  if (document.contains("raw_output")) model.raw_output = decoder.value(document.at("raw_output"));
  for (const auto& output : document.at("outputs").items())
    model.outputs[output.key()] = decoder.value(output.value());
  for (const auto& entry : document.at("metrics").items()) {
    nn::Metric& metric = model.metrics[entry.key()];
    metric.kind =
        choose(kMetricKinds, "kind of metric", entry.value().at("kind").get<std::string>());
    metric.goal = choose(kGoals, "goal", entry.value().at("goal").get<std::string>());
    for (const Json& value : entry.value().at("values"))
      metric.values.push_back(decoder.value(value));
  }
  return model;
}

std::string encode_document(const ModelGraphs& models, std::size_t member) {
  const ModelGraph& model = models.members[member];
  const GraphState& graph = model.graph.state();
  const Encoder encoder(model.roots());

  Json document = {{"format", kFormat},
                   {"classes", model.classes},
                   {"outputs", Json::object()},
                   {"metrics", Json::object()},
                   {"layers", Json::array()},
                   {"preparation", data::preprocessing_to_json(model.preprocessing)}};
  for (const detail::LayerRecord& layer : model.layers) {
    document["layers"].push_back(
        {{"name", layer.path}, {"type", layer.kind}, {"output", encoder.reference(layer.output)}});
  }
  if (Json* own = tokenizer_in(document["preparation"]); own != nullptr && models.lacks_tokenizer)
    *own = nullptr;
  if (!model.provenance.empty()) document["provenance"] = provenance_to_json(model.provenance);
  document["batch_size"] = model.batch_size;
  if (!model.scales_bytes) document["scales_bytes"] = false;
  if (const auto groups = models.groups.find(member); groups != models.groups.end())
    document["groups"] = {{"checksum", groups->second.checksum}, {"bytes", groups->second.bytes}};
  if (!model.quantiles.empty()) document["quantiles"] = model.quantiles;
  if (!model.raw_output.empty())
    document["raw_output"] = encoder.reference(graph.edge(model.raw_output));
  if (model.target_kind) document["targets"] = name_of(kTargetKinds, *model.target_kind);
  for (const auto& [name, output] : model.outputs)
    document["outputs"][name] = encoder.reference(graph.edge(output));
  for (const auto& [name, metric] : model.metrics) {
    Json& entry = document["metrics"][name];
    entry = {{"kind", name_of(kMetricKinds, metric.kind)}, {"goal", name_of(kGoals, metric.goal)}};
    for (const Value& value : metric.values)
      entry["values"].push_back(encoder.reference(graph.edge(value)));
  }

  // A line for each node keeps the file readable and short.
  std::string text = formats::write_json(document);
  text.back() = ',';
  text += "\n\"nodes\":[";
  for (const Json& node : encoder.nodes())
    text += (text.back() == '[' ? "\n" : ",\n") + formats::write_json(node);
  return text + "\n]}\n";
}

}  // namespace

std::string encode_model_graphs(const ModelGraphs& models) {
  if (models.members.size() == 1) return encode_document(models, 0);
  std::vector<std::string> members(models.members.size());
  for (std::size_t member = 0; member < members.size(); ++member)
    members[member] = encode_document(models, member);
  std::string shares = models.shares.empty()
                           ? ""
                           : fmt::format("\"shares\":{},", formats::write_json(models.shares));
  if (!models.owners.empty())
    shares += fmt::format("\"owners\":{},", formats::write_json(models.owners));
  return fmt::format("{{\"format\":{},{}\"average\":[\n{}]}}\n", kFormat, shares,
                     join(members, ","));
}

ModelGraphs decode_model_graphs(std::string_view text, const std::vector<CustomOp>& custom_ops,
                                const std::function<std::string()>& tokenizer) {
  return formats::read_json(text, [&](const Json& document) {
    formats::require_format(document, kFormat);
    ModelGraphs models;
    const auto add = [&](const Json& member) {
      if (member.contains("groups")) {
        const Json& groups = member.at("groups");
        models.groups[models.members.size()] = {formats::whole_numbers(groups.at("checksum")),
                                                formats::whole_numbers(groups.at("bytes"))};
      }
      models.members.push_back(decode_document(member, custom_ops, tokenizer));
    };
    if (!document.contains("average")) {
      add(document);
      return models;
    }
    models.shares = document.value("shares", std::vector<double>());
    models.owners = document.value("owners", models.owners);
    std::ranges::for_each(document.at("average"), add);
    if (models.members.size() < 2) fail<DataError>("the file is damaged: its average lacks models");
    return models;
  });
}

}  // namespace covey
