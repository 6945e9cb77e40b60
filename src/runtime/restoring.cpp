// Matching named tensors to a graph's variables.

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "base/wording.h"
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
    for (const auto& part : weights.parts()) add(*part);
    for (const Node* variable : graph.variables()) {
      if (!is_saved(variable->role)) continue;
      if (const auto found = tensors_.find(variable); found != tensors_.end()) {
        take(*variable, found->second);
      } else if (std::ranges::any_of(weights.parts(), [&](const auto& part) {
                   return expects(*part, variable->label);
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
    std::string problems;
    if (!report.missing.empty()) problems += "\n  missing: " + join(report.missing);
    if (!report.unused.empty()) problems += "\n  unused: " + join(report.unused);
    for (const std::string& misfit : misfits_) problems += "\n  " + misfit;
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
    for (const auto& [name, entry] : tensors) {
      if (!covers(part, name)) continue;
      const Node* variable = graph_.find_variable(name);
      if (variable != nullptr && is_saved(variable->role)) {
        tensors_[variable] = entry->second;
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

  void take(const Node& variable, const Tensor& tensor) {
    const auto& [dtype, shape] = variable.outputs[0];
    if (tensor.shape() != shape) {
      misfits_.push_back(fmt::format("{} has shape {}, but its tensor has {}", variable.label,
                                     shape, tensor.shape()));
      return;
    }
    try {
      result_.values[&variable] = tensor.to(dtype);
      result_.report.restored.push_back(variable.label);
    } catch (const DataError& error) {
      misfits_.push_back(fmt::format("{}: {}", variable.label, error.what()));
    }
  }

  const GraphState& graph_;
  std::vector<std::string> origins_;
  std::map<const Node*, Tensor> tensors_;
  std::vector<std::string> misfits_;
  Restoration result_;
};

}  // namespace

Restoration match_weights(const Weights& weights, const GraphState& graph,
                          const RestoreOptions& options) {
  return weights.empty() ? Restoration() : Matcher(weights, graph).finish(options);
}

}  // namespace covey
