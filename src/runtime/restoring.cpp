// Matching named tensors to a graph's variables.

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/paths.h"
#include "base/wording.h"
#include "formats/weight_files.h"
#include "runtime/weights.h"

namespace covey {
namespace {

using detail::WeightsPart;

std::string_view without_last_slash(std::string_view scope) {
  return scope.ends_with('/') ? scope.substr(0, scope.size() - 1) : scope;
}

/// Whether `pattern` picks the variable `name`, with or without the part's prefix.
bool picks(const WeightsPart& part, std::string_view pattern, std::string_view name) {
  const auto own = path_within(without_last_slash(part.options.prefix), name);
  return own && (path_matches(pattern, name) || path_matches(pattern, *own));
}

/// Whether `part` may restore the variable `name`.
bool covers(const WeightsPart& part, std::string_view name) {
  return picks(part, "", name) &&
         std::ranges::none_of(part.options.ignore, [&](const std::string& pattern) {
           return picks(part, pattern, name);
         });
}

bool expects(const WeightsPart& part, std::string_view name) {
  return covers(part, name) && std::ranges::none_of(part.optional, [&](const std::string& scope) {
           return path_within(scope, name).has_value();
         });
}

/// Each tensor that `strip` leaves, by the name of the variable that it is for.
std::map<std::string, const NamedTensors::value_type*> by_variable(const WeightsPart& part) {
  std::map<std::string, const NamedTensors::value_type*> found;
  for (const auto& entry : part.tensors) {
    if (const auto own = path_within(without_last_slash(part.options.strip), entry.first))
      found[join_path(without_last_slash(part.options.prefix), *own)] = &entry;
  }
  if (found.empty() && !part.options.strip.empty())
    at_place("strip", [&] {
      fail_to_match("tensor", part.origin, part.options.strip, keys_of(part.tensors));
    });
  return found;
}

/// The variable that another framework means by `name`, or else `name`. Their layouts are Covey's.
std::string translated(const std::string& name, const GraphState& graph) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kEndings = {
      {{"/kernel", "/weight"},
       {"/weights", "/weight"},
       {"/W", "/weight"},
       {"/W_conv2d", "/weight"},
       {"/biases", "/bias"},
       {"/b", "/bias"},
       {"/b_conv2d", "/bias"},
       {"/mean/EMA", "/moving_mean"},
       {"/variance/EMA", "/moving_variance"}}};
  for (const auto& [theirs, ours] : kEndings) {
    if (!name.ends_with(theirs) || graph.find_variable(name) != nullptr) continue;
    std::string own = name.substr(0, name.size() - theirs.size()) + std::string(ours);
    if (graph.find_variable(own) != nullptr) return own;
  }
  return name;
}

/// `part` with the names of the variables that its positions stand for. It is expected to have no
/// others, such as an optimizer's.
WeightsPart with_names(WeightsPart part, const GraphState& graph) {
  std::vector<const Node*> variables = graph.variables();
  std::erase_if(variables, [&](const Node* each) { return !picks(part, "", each->label); });
  const std::vector<const Node*> listed = in_positional_order(variables);
  for (std::size_t position = 0; position < std::min(listed.size(), part.tensors.size());
       ++position) {
    auto entry = part.tensors.extract(formats::positional_name(position));
    entry.key() = *path_within(without_last_slash(part.options.prefix), listed[position]->label);
    part.tensors.insert(std::move(entry));
  }
  for (const Node* variable : variables) {
    if (std::ranges::find(listed, variable) == listed.end())
      part.optional.push_back(variable->label);
  }
  return part;
}

/// The likeliest mistake is that all names are off by a scope.
std::string advice(const RestoreReport& report) {
  for (const std::string& unused : report.unused) {
    for (const std::string& missing : report.missing) {
      if (missing.ends_with("/" + unused))
        return fmt::format("try the prefix \"{}\"",
                           missing.substr(0, missing.size() - unused.size() - 1));
      if (unused.ends_with("/" + missing))
        return fmt::format("try to strip \"{}\"",
                           unused.substr(0, unused.size() - missing.size() - 1));
    }
  }
  return "to go on without some of them, ignore those";
}

class Matcher {
 public:
  Matcher(const Weights& weights, const GraphState& graph) : graph_(graph) {
    std::vector<WeightsPart> parts;
    for (const auto& part : weights.parts()) {
      const bool has_names = !formats::are_positional(part->tensors) ||
                             graph.find_variable(formats::positional_name(0)) != nullptr;
      add(parts.emplace_back(has_names ? *part : with_names(*part, graph)));
    }
    for (const Node* variable : graph.variables()) {
      if (!is_saved(variable->role)) continue;
      if (const auto found = tensors_.find(variable); found != tensors_.end()) {
        take(*variable, found->second);
      } else if (std::ranges::any_of(parts, [&](const WeightsPart& part) {
                   return expects(part, variable->label);
                 })) {
        result_.report.missing.push_back(variable->label);
      }
    }
  }

  Restoration finish(const RestoreOptions& options) {
    const RestoreReport& report = result_.report;
    const bool is_whole = report.missing.empty() && report.unused.empty();
    const bool finds_nothing = report.restored.empty() && !graph_.variables().empty();
    if (misfits_.empty() && !finds_nothing && (is_whole || options.partial))
      return std::move(result_);
    const std::string problems = list_differences(report.missing, report.unused, misfits_);
    if (problems.empty())
      fail<DataError>("{}: the prefix, strip and ignore options leave nothing to restore",
                      join(origins_, " and "));
    fail<DataError>("{} and the variables do not match, so nothing was restored; {}{}",
                    join(origins_), advice(report), problems);
  }

 private:
  void add(const WeightsPart& part) {
    origins_.push_back(part.origin);
    if (part.draws && part.options.prefix.empty() && part.options.strip.empty())
      result_.draws = part.draws;
    const auto tensors = by_variable(part);
    check_ignored(part, keys_of(tensors));
    for (const auto& [given, entry] : tensors) {
      const std::string own = translated(given, graph_);
      const std::string& name = tensors.contains(own) ? given : own;
      if (!covers(part, name) || !covers(part, given)) continue;
      const Node* variable = graph_.find_variable(name);
      if (variable != nullptr && is_saved(variable->role)) {
        tensors_[variable] = {entry->second, part.conversions.get()};
      } else {
        result_.report.unused.push_back(entry->first);
      }
    }
  }

  void check_ignored(const WeightsPart& part, std::vector<std::string> names) const {
    for (const Node* variable : graph_.variables()) names.push_back(variable->label);
    for (const std::string& pattern : part.options.ignore) {
      if (std::ranges::none_of(names,
                               [&](const std::string& name) { return picks(part, pattern, name); }))
        at_place("ignore", [&] { fail_to_match("tensor or variable", "", pattern, names); });
    }
  }

  struct Offer {
    Tensor tensor;
    Conversions* conversions;
  };

  void take(const Node& variable, const Offer& offer) {
    const Tensor& tensor = offer.tensor;
    const auto& [dtype, shape] = variable.outputs[0];
    if (tensor.shape() != shape) {
      misfits_.push_back(fmt::format("{} has shape {}, but its tensor has {}", variable.label,
                                     shape, tensor.shape()));
      return;
    }
    try {
      result_.values[&variable] = offer.conversions->of(tensor, dtype);
      result_.report.restored.push_back(variable.label);
    } catch (const DataError& error) {
      misfits_.push_back(fmt::format("{}: {}", variable.label, error.what()));
    }
  }

  const GraphState& graph_;
  std::vector<std::string> origins_;
  std::map<const Node*, Offer> tensors_;
  std::vector<std::string> misfits_;
  Restoration result_;
};

}  // namespace

std::vector<const Node*> in_positional_order(std::vector<const Node*> variables) {
  std::erase_if(variables, [](const Node* variable) {
    const std::string path = "/" + variable->label;
    return variable->role > Role::frozen && !path.ends_with("/moving_mean") &&
           !path.ends_with("/moving_variance");
  });
  for (std::size_t next = 1; next < variables.size(); ++next) {
    const std::string& name = variables[next - 1]->label;
    if (name.ends_with("gamma") &&
        variables[next]->label == name.substr(0, name.rfind("gamma")) + "beta")
      std::swap(variables[next - 1], variables[next]);
  }
  return variables;
}

bool takes_from(const WeightsPart& part, const std::string& tensor) {
  const auto own = path_within(without_last_slash(part.options.strip), tensor);
  return own && covers(part, join_path(without_last_slash(part.options.prefix), *own));
}

Restoration match_weights(const Weights& weights, const GraphState& graph,
                          const RestoreOptions& options) {
  return weights.empty() ? Restoration() : Matcher(weights, graph).finish(options);
}

}  // namespace covey
