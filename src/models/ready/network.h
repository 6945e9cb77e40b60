#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/fail.h"
#include "base/paths.h"
#include "covey/nn/layers.h"

namespace covey::models {

/// Adds layers until the one to end with has been built, and after that only notes their names.
class Network {
 public:
  /// Without a scope, it builds nothing.
  Network(std::optional<Scope> scope, std::string end_with)
      : scope_(std::move(scope)), end_with_(std::move(end_with)) {}

  Value add(const std::string& path, const Value& x, const ModelFunction& layer) {
    names_.push_back(path);
    if (!scope_) return end_;
    end_ = layer(*scope_ / path, x);
    if (path == end_with_) scope_.reset();
    return end_;
  }

  template <class Options>
  Value add(const std::string& path, const Value& x,
            Value (*layer)(const Scope&, const Value&, const Options&), const Options& options) {
    return add(path, x, [&](const Scope& scope, const Value&) { return layer(scope, x, options); });
  }

  /// Names what the layers under `path` have made.
  Value close(const std::string& path, std::string_view kind, const std::function<Value()>& last) {
    return add(path, {},
               [&](const Scope& scope, const Value&) { return nn::layer(scope, kind, last); });
  }

  const std::vector<std::string>& names() const { return names_; }
  const Value& end() const { return end_; }

 private:
  std::optional<Scope> scope_;
  std::string end_with_;
  std::vector<std::string> names_;
  Value end_;
};

/// The output of the layer `end_with`, or of the last, among those that `describe` adds.
inline Value build_until(const Scope& scope, const std::string& end_with,
                         const std::function<void(Network&)>& describe) {
  Network listing(std::nullopt, "");
  describe(listing);
  if (!end_with.empty() && std::ranges::count(listing.names(), end_with) == 0)
    at_place("end_with", [&] { fail_to_match("layer", "", end_with, listing.names()); });
  Network network(scope, end_with);
  describe(network);
  return network.end();
}

}  // namespace covey::models
