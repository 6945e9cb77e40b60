#pragma once

#include <optional>
#include <set>
#include <vector>

#include "runtime/session_state.h"

namespace covey {

/// The variables of a session that are to get their initial values now, and what those depend on.
class Initialization {
 public:
  /// Which variables beside those that need no input.
  struct Extent {
    /// Those that this run needs; or without one, all that have no value yet.
    std::optional<Signature> run = std::nullopt;
    /// These too, although they have values.
    std::vector<const Node*> again = {};
  };

  Initialization(SessionState& state, const Extent& extent);

  struct Need {
    const Node* variable;
    const Node* input;
  };

  /// Each input that each of the variables depends on, however indirectly.
  const std::vector<Need>& needs() const { return needs_; }

  /// Initialises the saved variables, then the local ones, then the tables; but before each, any
  /// that it depends on. Those that need an input which is not given are left as they are.
  void run(const std::vector<FedInput>& inputs, const Pool& pool);

 private:
  std::vector<const Node*> leaves_behind(const std::vector<const Node*>& variables, Op leaf) const;

  SessionState& state_;
  std::set<const Node*> open_;
  std::vector<const Node*> in_order_;
  std::vector<Need> needs_;
};

}  // namespace covey
