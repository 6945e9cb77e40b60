#pragma once

// Paths such as "mlp/hidden/weight", and the patterns that pick them.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace covey {

/// `name` within `scope`, either of which may be empty.
std::string join_path(std::string_view scope, std::string_view name);

/// What is left of `path` after `scope`, if it is `scope` or lies under it.
std::optional<std::string_view> path_within(std::string_view scope, std::string_view path);

/// Whether `pattern` is `path` or a scope above it, literally or as a glob whose "*" matches "/"
/// too.
bool path_matches(std::string_view pattern, std::string_view path);

/// Throws an `ArgumentError` which says that no `kind` of thing in `scope` matches `pattern`, and
/// lists those of `names`, which are relative to `scope`, that come nearest.
[[noreturn]] void fail_to_match(std::string_view kind, std::string_view scope,
                                std::string_view pattern, std::span<const std::string> names);

}  // namespace covey
