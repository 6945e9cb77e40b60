#include "graph/op.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "graph/ops/families.h"

namespace covey {
namespace {

constexpr auto kFamilies =
    std::array{leaf_ops,   arithmetic_ops, activation_ops, logic_ops,       training_ops,
               matmul_ops, reduction_ops,  view_ops,       movement_ops,    indexing_ops,
               lookup_ops, custom_ops,     sequence_ops,   convolution_ops, pooling_ops,
               size_ops,   scan_ops,       row_ops,        attention_ops};

template <class Predicate>
const OpDefinition* find_definition(const Predicate& matches) {
  for (const auto family : kFamilies) {
    for (const OpDefinition& definition : family()) {
      if (matches(definition)) return &definition;
    }
  }
  return nullptr;
}

}  // namespace

void Attributes::set(const std::string& name, std::vector<std::int64_t> list) {
  entries_[name] = std::move(list);
}

const std::vector<std::int64_t>& Attributes::list(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail<ArgumentError>("the attribute \"{}\" is missing", name);
  return found->second;
}

const std::vector<std::int64_t>& Attributes::list(std::string_view name, std::size_t length) const {
  const std::vector<std::int64_t>& found = list(name);
  if (found.size() != length) {
    fail<ShapeError>("{} has {} numbers, but needs {}", name, found.size(), length);
  }
  return found;
}

const OpDefinition& definition_of(Op op) {
  const auto* found = find_definition([&](const OpDefinition& each) { return each.op == op; });
  if (found == nullptr) fail<Error>("op {} has no definition", static_cast<int>(op));
  return *found;
}

const OpDefinition& definition_of(std::string_view name) {
  const auto* found = find_definition([&](const OpDefinition& each) { return each.name == name; });
  if (found == nullptr) fail<ArgumentError>("unknown op \"{}\"", name);
  return *found;
}

bool can_fail(Op op) {
  constexpr std::array kFallible = {Op::gather,
                                    Op::gather_gradient,
                                    Op::one_hot,
                                    Op::sort_keys,
                                    Op::find_keys,
                                    Op::custom,
                                    Op::custom_gradient,
                                    Op::sequence_mask,
                                    Op::recurrent,
                                    Op::recurrent_gradient,
                                    Op::take_along,
                                    Op::take_along_gradient,
                                    Op::require_32_bits,
                                    Op::put_rows,
                                    Op::zero_padding,
                                    Op::label_loss,
                                    Op::label_loss_gradient,
                                    Op::attention};
  return std::ranges::find(kFallible, op) != kFallible.end();
}

bool draws(Op op, const Attributes& attributes) {
  return op == Op::random_uniform ||
         ((op == Op::attention || op == Op::attention_gradient) && attributes.flag("drops"));
}

TensorTypes infer_types(Op op, std::span<const TensorType> inputs, const Attributes& attributes) {
  const OpDefinition& definition = definition_of(op);
  return at_place(definition.name, [&] {
    const bool variadic = definition.input_count == OpDefinition::kVariadic;
    if (variadic ? inputs.empty() : std::ssize(inputs) != definition.input_count) {
      fail<ArgumentError>("cannot take {} inputs", inputs.size());
    }
    if (definition.shape_rule == nullptr) fail<ArgumentError>("is declared, not computed");
    return definition.shape_rule(inputs, attributes);
  });
}

}  // namespace covey
