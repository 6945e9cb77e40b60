#include "runtime/initialization.h"

#include <algorithm>

namespace covey {

Initialization::Initialization(SessionState& state, const Extent& extent)
    : state_(state), open_(extent.again.begin(), extent.again.end()), in_order_(state.pending()) {
  open_.insert(in_order_.begin(), in_order_.end());
  in_order_.assign(open_.begin(), open_.end());
  std::ranges::sort(in_order_, {}, &Node::id);
  // One walk for all settles the usual case.
  if (in_order_.empty() || leaves_behind(in_order_, Op::input).empty()) return;
  std::vector<const Node*> wanted = in_order_;
  if (std::optional<Signature> run = extent.run) {
    for (const Node* variable : extent.again) run->outputs.push_back({variable});
    run->uninitialized = open_;
    wanted = needed_leaves(*run, Op::variable);
  }
  std::erase_if(in_order_, [&](const Node* variable) {
    const std::vector<const Node*> inputs = leaves_behind({variable}, Op::input);
    if (std::ranges::find(wanted, variable) == wanted.end()) return !inputs.empty();
    for (const Node* input : inputs) needs_.push_back({variable, input});
    return false;
  });
}

std::vector<const Node*> Initialization::leaves_behind(const std::vector<const Node*>& variables,
                                                       Op leaf) const {
  Signature signature{.uninitialized = open_};
  for (const Node* variable : variables) signature.outputs.push_back({variable});
  return needed_leaves(signature, leaf);
}

void Initialization::run(const std::vector<FedInput>& inputs, const Pool& pool) {
  for (const Need& need : needs_) {
    const auto feeds = [&](const FedInput& fed) { return edge_of(fed.input).node == need.input; };
    if (std::ranges::none_of(inputs, feeds)) std::erase(in_order_, need.variable);
  }
  for (const Role last : {Role::state, Role::local, Role::table}) {
    std::vector<const Node*> due;
    std::ranges::copy_if(in_order_, std::back_inserter(due), [&](const Node* variable) {
      return variable->role <= last && open_.contains(variable);
    });
    due = leaves_behind(due, Op::variable);
    std::erase_if(due, [&](const Node* variable) { return !open_.contains(variable); });
    state_.initialize(due, inputs, pool);
    for (const Node* variable : due) open_.erase(variable);
  }
}

}  // namespace covey
