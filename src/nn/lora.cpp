#include "nn/lora.h"

#include <algorithm>
#include <cmath>

#include "base/paths.h"
#include "covey/nn/initializers.h"
#include "covey/ops.h"
#include "graph/graph_state.h"
#include "nn/options.h"

namespace covey::nn {
namespace {

/// The matrix that `weight` is, if it is a variable that no gradient reaches.
const Node* frozen_matrix(const Value& weight) {
  const Node* node = edge_of(weight).node;
  const bool is_stopped = node->op == Op::stop_gradient;
  if (is_stopped) node = node->inputs[0].node;
  const bool is_frozen = node->op == Op::variable && (is_stopped || node->role == Role::frozen);
  return is_frozen && weight.shape().rank() == 2 ? node : nullptr;
}

bool picks_at_any_depth(const std::string& target, std::string_view path) {
  return path_matches(target, path) || path_matches("*/" + target, path);
}

}  // namespace

Scope with_lora(const Scope& scope, const Lora& lora) {
  at_place("lora", [&] {
    check_bounds(lora);
    if (lora.targets.empty() || std::ranges::count(lora.targets, "") > 0)
      fail<ArgumentError>(R"(targets must name layers, such as ["query", "value"])");
  });
  for (const std::string& target : lora.targets)
    scope.graph().state().building().lora_targets.try_emplace({scope.path(), target}, false);
  return GraphState::with_adaptation(scope, {std::make_shared<const Lora>(lora), scope.path()});
}

Scope frozen_if_adapted(const Scope& scope) {
  return GraphState::adaptation_of(scope) != nullptr ? scope.frozen() : scope;
}

bool trains_an_adapter(const Scope& scope) {
  const detail::Adaptation* adaptation = GraphState::adaptation_of(scope);
  if (adaptation == nullptr || !adaptation->is_trained) return false;
  const std::string_view path = path_within(adaptation->scope, scope.path()).value_or(scope.path());
  return std::ranges::any_of(adaptation->lora->targets, [&](const std::string& target) {
    return picks_at_any_depth(target, path);
  });
}

Value adapted(const Scope& scope, const Value& product, const Value& x, const Value& weight,
              std::string_view alias) {
  constexpr std::string_view kEnding = "/weight";
  const detail::Adaptation* adaptation = GraphState::adaptation_of(scope);
  const Node* matrix = adaptation != nullptr ? frozen_matrix(weight) : nullptr;
  if (matrix == nullptr) return product;
  std::string path = matrix->label;
  if (path.ends_with(kEnding)) path.resize(path.size() - kEnding.size());

  GraphState& graph = scope.graph().state();
  GraphState::Building& building = graph.building();
  const Lora& lora = *adaptation->lora;
  const std::string relative(path_within(adaptation->scope, path).value_or(path));
  building.adaptable_layers.insert(relative);
  bool is_picked = false;
  for (const std::string& target : lora.targets) {
    if (picks_at_any_depth(target, relative) ||
        (!alias.empty() && picks_at_any_depth(target, alias)))
      is_picked = building.lora_targets[{adaptation->scope, target}] = true;
  }
  if (!is_picked) return product;

  // All uses of one weight have one adapter.
  const Scope own = GraphState::moved_to(scope, path)
                        .reusing(graph.find_variable(join_path(path, kLoraDown)) != nullptr);
  building.provenance.adapters[path] = {matrix->label, lora.alpha, lora.dropout};
  const Shape& shape = weight.shape();
  const double limit = 1 / std::sqrt(static_cast<double>(shape[0]));
  const Variable down = own.variable(kLoraDown, {shape[0], lora.rank}, uniform(-limit, limit));
  const Variable up = own.variable(kLoraUp, {lora.rank, shape[1]}, zeros());
  const bool drops = lora.dropout > 0 && down.trainable();
  const Value narrow = matmul(drops ? dropout(own / "lora_dropout", x, {lora.dropout}) : x, down);
  return product + matmul(narrow * (lora.alpha / static_cast<double>(lora.rank)), up);
}

void check_lora_targets(const Graph& graph) {
  const GraphState::Building& building = graph.state().building();
  const std::vector offered(building.adaptable_layers.begin(), building.adaptable_layers.end());
  for (const auto& [target, has_picked] : building.lora_targets) {
    if (has_picked) continue;
    if (offered.empty()) {
      fail<ArgumentError>(
          R"(lora adapts frozen dense layers, but the model has none; freeze them, as with "*" for all)");
    }
    at_place("lora",
             [&, text = target.text] { fail_to_match("frozen dense layer", "", text, offered); });
  }
}

}  // namespace covey::nn
