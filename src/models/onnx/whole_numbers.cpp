#include "models/onnx/whole_numbers.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "base/axis.h"
#include "graph/ops/rules.h"
#include "graph/size_code.h"
#include "models/onnx/number_types.h"

namespace covey::onnx {
namespace {

Size is_unequal(const Size& a, const Size& b) { return is_less(a, b) + is_less(b, a); }

Size chosen_size(const Size& flag, const Size& a, const Size& b) {
  if (flag.known()) return *flag.known() != 0 ? a : b;
  return flag * a + (1 - flag) * b;
}

struct WholeOp {
  std::string_view op;
  std::size_t input_count;
  Size (*apply)(const Sizes& x);
  bool gives_booleans = false;
};

using In = const Sizes&;
constexpr auto kWholeOps = std::to_array<WholeOp>({
    {"Abs", 1, [](In x) { return maximum(x[0], 0 - x[0]); }},
    {"Add", 2, [](In x) { return x[0] + x[1]; }},
    {"And", 2, [](In x) { return x[0] * x[1]; }, true},
    {"Div", 2, [](In x) { return truncated_quotient(x[0], x[1]); }},
    {"Equal", 2, [](In x) { return 1 - is_unequal(x[0], x[1]); }, true},
    {"Greater", 2, [](In x) { return is_less(x[1], x[0]); }, true},
    {"GreaterOrEqual", 2, [](In x) { return 1 - is_less(x[0], x[1]); }, true},
    {"Less", 2, [](In x) { return is_less(x[0], x[1]); }, true},
    {"LessOrEqual", 2, [](In x) { return 1 - is_less(x[1], x[0]); }, true},
    {"Max", 2, [](In x) { return maximum(x[0], x[1]); }},
    {"Min", 2, [](In x) { return minimum(x[0], x[1]); }},
    {"Mod", 2, [](In x) { return x[0] % x[1]; }},
    {"Mul", 2, [](In x) { return x[0] * x[1]; }},
    {"Neg", 1, [](In x) { return 0 - x[0]; }},
    {"Not", 1, [](In x) { return 1 - x[0]; }, true},
    {"Or", 2, [](In x) { return maximum(x[0], x[1]); }, true},
    {"Sub", 2, [](In x) { return x[0] - x[1]; }},
    {"Where", 3, [](In x) { return chosen_size(x[0], x[1], x[2]); }},
});

std::optional<SizeArray> computed_elementwise(const Site& site) {
  const auto op = std::ranges::find(kWholeOps, site.node().op, &WholeOp::op);
  if (op == kWholeOps.end() || site.count() != op->input_count || site.integer("fmod", 0) != 0)
    return std::nullopt;
  std::vector<SizeArray> inputs;
  SizeArray result;
  for (std::size_t input = 0; input < site.count(); ++input) {
    inputs.push_back(site.entry(input).as_sizes().value());
    result.shape = broadcast_shapes(result.shape, inputs.back().shape);
  }
  result.holds_booleans = op->gives_booleans || inputs.back().holds_booleans;
  for (std::int64_t i = 0; i < result.shape.size(); ++i) {
    Sizes operands;
    for (const SizeArray& input : inputs) {
      operands.push_back(input.sizes[strided_offset(i, result.shape,
                                                    broadcast_strides(input.shape, result.shape))]);
    }
    result.sizes.push_back(op->apply(operands));
  }
  return result;
}

/// The product or the sum of a list.
std::optional<SizeArray> computed_total(const Site& site) {
  const bool multiplies = site.node().op == "ReduceProd";
  if ((!multiplies && site.node().op != "ReduceSum") || site.shape(0).rank() != 1 ||
      site.integer("noop_with_empty_axes", 0) != 0) {
    return std::nullopt;
  }
  resolve_axes(site.integers("axes", 1).value_or(Integers()), site.shape(0));
  const Sizes sizes = site.sizes(0);
  return SizeArray{
      site.integer("keepdims", 1) != 0 ? Shape{1} : Shape(),
      {multiplies ? product_of(sizes) : std::accumulate(sizes.begin(), sizes.end(), Size(0))}};
}

/// Runs the op on the places of its inputs' numbers in one list, and then looks those up.
bool fold_movement(const Site& site) {
  const auto moved = static_cast<std::size_t>(find_op(site.node().op)->moved_inputs);
  if (moved == 0) return false;
  Build apart{site.build().network, Graph().scope(), true};
  formats::OnnxNode node = site.node();
  Sizes all;
  for (std::size_t input = 0; input < site.count(); ++input) {
    if (!site.has(input)) continue;
    Entry& entry = apart.entries[node.inputs[input] = std::to_string(input)];
    if (input >= moved) {
      entry.tensor = site.entry(input).tensor;
      if (!entry.tensor) return false;
      continue;
    }
    Integers places(site.shape(input).size());
    std::iota(places.begin(), places.end(), std::ssize(all));
    entry.tensor = Tensor(site.shape(input), places);
    std::ranges::copy(site.sizes(input), std::back_inserter(all));
  }
  const Outputs outputs = find_op(node.op)->build(Site(apart, node));
  for (std::size_t i = 0; i < std::min(outputs.size(), node.outputs.size()); ++i) {
    const Tensor places = apart.network.evaluator()({outputs[i].plain()})[0];
    SizeArray result{places.shape(), {}, site.entry(0).dtype() == DType::boolean};
    for (const std::int32_t place : places.values<std::int32_t>())
      result.sizes.push_back(all.at(place));
    site.build().entries[node.outputs[i]] = Entry::of(std::move(result));
  }
  return true;
}

/// A size fits any of the wide types, and a large constant is rounded to a float.
bool fold_cast(const Site& site) {
  const OnnxType to = cast_target(site);
  const Entry& from = site.entry(0);
  if (to == OnnxType::f32 && from.tensor) {
    known_as(site, {from.tensor->to(DType::f32)});
    return true;
  }
  if (to != OnnxType::i64 && (to != OnnxType::i32 || !from.sizes)) return false;
  SizeArray array = from.as_sizes().value();
  array.holds_booleans = false;
  Entry result = Entry::of(std::move(array));
  result.integer_type = to;
  known_as(site, std::move(result));
  return true;
}

}  // namespace

Size truncated_quotient(const Size& a, const Size& b) {
  const Size down = a / b;
  return is_never_negative(down) ? down : down + is_less(down, 0) * is_unequal(a % b, 0);
}

bool fold_whole_numbers(const Site& site) {
  // A graph is faster, and exact for small constants; and it checks that results stay small.
  constexpr std::int64_t kMostInShapes = 64;
  bool needs_folding = false;
  bool is_small = true;
  for (std::size_t input = 0; input < site.count(); ++input) {
    if (!site.has(input)) continue;
    const Entry& entry = site.entry(input);
    if (entry.dtype() == DType::f32 || entry.dtype() == DType::u8) return false;
    const bool is_bound = site.node().op == "Slice" && input > 0;
    needs_folding =
        needs_folding || entry.sizes || (!is_bound && first_large_integer(*entry.tensor));
    is_small = is_small && entry.shape().size() <= kMostInShapes;
  }
  if (!site.has(0) || (!needs_folding && !is_small)) return false;
  if (site.node().op == "Cast") return needs_folding && fold_cast(site);
  if (integer_type_of_inputs(site) == OnnxType::i64 || site.entry(0).sizes) {
    std::optional<SizeArray> result = computed_elementwise(site);
    if (!result) result = computed_total(site);
    if (result) return known_as(site, Entry::of(*std::move(result))).empty();
  }
  return needs_folding && fold_movement(site);
}

}  // namespace covey::onnx
