// Moves the numeric part of a model's preprocessing into its graph, and describes the rest.

#include <algorithm>

#include "base/file.h"
#include "covey/onnx.h"
#include "data/images/inference.h"
#include "data/images/options.h"
#include "data/images/recipe.h"
#include "data/images/tones.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/json.h"
#include "graph/rewriting.h"
#include "models/average.h"
#include "models/model_state.h"
#include "models/onnx/mixing.h"
#include "models/onnx/raw_table.h"
#include "models/onnx/translation.h"
#include "models/pixels.h"

namespace covey::models {
namespace {

Value constant_of(const Graph& graph, const std::vector<double>& numbers) {
  return graph.constant({{std::ssize(numbers)}, numbers});
}

Value standardise_images(const Value& x) {
  Axes axes = x.shape().rank() == 3 ? Axes{1, 2} : Axes{1, 2, 3};
  const Value centre = mean(x, axes, true);
  const Value deviation = sqrt(variance(x, axes, true));
  return select(deviation <= 1e-7 * abs(centre), 0, (x - centre) / deviation);
}

/// With those of the earlier recipes for the same field.
std::vector<data::Transform> transforms_for(const std::string& field,
                                            const data::ImageRecipe* recipe) {
  std::vector<data::Transform> all;
  for (; recipe != nullptr; recipe = recipe->earlier.get()) {
    if (recipe->field == field)
      all.insert(all.begin(), recipe->transforms.begin(), recipe->transforms.end());
  }
  return all;
}

/// The caller cuts and pads before the file normalises, which must not change the result.
void check_order(const std::vector<data::Transform>& transforms) {
  for (auto tone = transforms.begin(); tone != transforms.end(); ++tone) {
    const auto matters = [&](const data::Transform& later) {
      return std::holds_alternative<data::Standardize>(*tone)
                 ? data::changes_size(later)
                 : std::holds_alternative<data::Pad>(later);
    };
    const auto later = std::find_if(tone, transforms.end(), matters);
    if (!data::rescales_values(*tone) || later == transforms.end()) continue;
    fail<ArgumentError>(
        "the model's images get {0} before {1}, but an ONNX file is given them after "
        "{1}; train it with {0} last",
        data::type_of(*tone), data::type_of(*later));
  }
}

Value apply_tones(Value x, const data::ImageRecipe& recipe, const std::string& field) {
  if (recipe.earlier) x = apply_tones(x, *recipe.earlier, field);
  if (recipe.field != field) return x;
  const Graph graph = x.graph();
  for (const data::Transform& transform : recipe.transforms) {
    if (const auto* normalize = std::get_if<data::Normalize>(&transform)) {
      const Value centred = scale_pixels(x) - constant_of(graph, normalize->mean);
      x = centred / constant_of(graph, normalize->deviation);
    }
    if (std::holds_alternative<data::Standardize>(transform))
      x = standardise_images(scale_pixels(x));
  }
  if (!recipe.mean) return x;
  const Shape sample = x.shape().slice(1);
  const std::vector<float> shifts =
      data::mean_subtracting_map(*recipe.mean, data::size_of_image(sample), x.dtype()).shifts;
  const Value scaled = scale_pixels(x);
  return scaled +
         graph.constant(
             {std::ssize(shifts) == sample.size() ? sample : Shape{std::ssize(shifts)}, shifts});
}

/// Of the first recipe for `field`, if there is one.
std::optional<DType> stored_dtype(const data::ImageRecipe* recipe, const std::string& field) {
  std::optional<DType> dtype;
  for (; recipe != nullptr; recipe = recipe->earlier.get()) {
    if (recipe->field == field) dtype = recipe->dtype;
  }
  return dtype;
}

ModelGraph with_preprocessing(const ModelGraph& model, const RawTable& raw) {
  const data::Preprocessing& preprocessing = model.preprocessing;
  const auto recipe = preprocessing.find<data::ImageRecipe>();
  const auto table = preprocessing.find<data::TableCoding>();
  Replacements replacements = table ? raw.coding_for(model) : Replacements();
  for (const auto& entry : model.inputs) {
    const std::string& name = entry.first;
    const Value& input = entry.second;
    if (const std::optional<DType> dtype = stored_dtype(recipe.get(), name)) {
      check_order(transforms_for(name, recipe.get()));
      replacements[edge_of(input)] = [&, dtype](const Graph& graph) {
        return apply_tones(graph.input(name, *dtype, input.shape()), *recipe, name);
      };
    }
  }
  return extract_model_graph({.graph = model.graph, .outputs = model.outputs}, nullptr,
                             replacements);
}

/// Adds to the model's graph.
ModelGraph without_fused_ops(ModelGraph model) {
  GraphState& graph = model.graph.state();
  const Rewriting composed(graph, model.roots(), [&](const Node& node) -> std::optional<Edge> {
    const Decomposition decomposition = definition_of(node.op).decomposition;
    if (decomposition == nullptr || node.outputs.size() > 1) return std::nullopt;
    const NodeLabel label(graph, node.label);
    std::vector<Value> inputs;
    for (const Edge input : node.inputs) inputs.push_back(graph.value(input));
    return edge_of(decomposition(inputs, node.attributes)[0]);
  });
  for (auto& [name, output] : model.outputs) output = composed(output);
  return model;
}

/// What a caller has to know to make the input, and to read the output.
std::map<std::string, std::string> describe(const ModelGraph& model) {
  std::map<std::string, std::string> metadata;
  if (!model.classes.empty()) metadata["classes"] = formats::write_json(model.classes);
  if (const auto recipe = model.preprocessing.find<data::ImageRecipe>()) {
    data::ImageRecipe geometry{.transforms = transforms_for(recipe->field, recipe.get())};
    std::erase_if(geometry.transforms, data::rescales_values);
    metadata["transforms"] = formats::write_json(data::recipe_to_json(geometry).at("transforms"));
  }
  return metadata;
}

}  // namespace

void write_onnx(const std::filesystem::path& path, const Model& model,
                const WriteOnnxOptions& options) {
  model.state().refuse_groups("an ONNX file holds one set");
  const std::vector<Model> members = members_or_itself(model);
  const RawTable table(members);
  std::vector<formats::OnnxFile> files;
  std::vector<double> shares;
  for (const Model& member : members) {
    const ModelState& state = member.state();
    shares.push_back(model.state().share_of(files.size()));
    files.push_back(onnx::translate(without_fused_ops(with_preprocessing(state.graph(), table)),
                                    state.weights()));
    files.back().metadata = describe(state.graph());
  }
  formats::OnnxFile file = onnx::mix_files(std::move(files), shares);
  file.metadata.merge(table.describe());
  write_file(path, formats::encode_onnx(file));
  if (options.on_warning) std::ranges::for_each(table.precision_warnings(), options.on_warning);
}

}  // namespace covey::models
