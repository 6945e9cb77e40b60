#include "base/paths.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/fail.h"
#include "base/wording.h"

namespace covey {
namespace {

/// The edits from each part of `pattern`, without its wildcards, to the nearest part of `name`.
std::size_t distance_between(std::string pattern, std::string_view name) {
  std::erase(pattern, '*');
  std::size_t total = 0;
  for (const std::string& wanted : split(pattern, '/')) {
    std::size_t least = wanted.size();
    for (const std::string& part : split(name, '/'))
      least = std::min(least, edit_distance(wanted, part));
    total += least;
  }
  return total;
}

}  // namespace

std::string join_path(std::string_view scope, std::string_view name) {
  return fmt::format("{}{}{}", scope, scope.empty() || name.empty() ? "" : "/", name);
}

std::optional<std::string_view> path_within(std::string_view scope, std::string_view path) {
  if (scope.empty()) return path;
  if (!path.starts_with(scope)) return std::nullopt;
  path.remove_prefix(scope.size());
  if (path.empty()) return path;
  return path.front() == '/' ? std::optional(path.substr(1)) : std::nullopt;
}

bool path_matches(std::string_view pattern, std::string_view path) {
  if (pattern.ends_with('/')) pattern.remove_suffix(1);
  return path_within(pattern, path) ||
         fnmatch(std::string(pattern).c_str(), std::string(path).c_str(), FNM_LEADING_DIR) == 0;
}

void fail_to_match(std::string_view kind, std::string_view scope, std::string_view pattern,
                   std::span<const std::string> names) {
  constexpr std::size_t kMostListed = 6;
  std::set<std::pair<std::size_t, std::string>> ranked;
  for (const std::string& name : names)
    ranked.emplace(distance_between(std::string(pattern), name), name);
  std::vector<std::string> nearest;
  for (const auto& [distance, name] : ranked) {
    if (nearest.size() < kMostListed) nearest.push_back(name);
  }
  fail<ArgumentError>("no {}{} matches \"{}\"; {}", kind,
                      scope.empty() ? "" : fmt::format(" in {}", scope), pattern,
                      nearest.empty() ? "there are none" : "the nearest are " + join(nearest));
}

}  // namespace covey
