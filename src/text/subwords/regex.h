#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace covey::text {

/// A pattern over Unicode text. Any number of threads may use it.
class Regex {
 public:
  /// A bad pattern is a `DataError`.
  explicit Regex(std::string_view pattern);

  /// The one that matches `text` and nothing else.
  static Regex literal(std::string_view text);

  /// Those that are not empty, in order. `text` must be UTF-8.
  std::vector<std::string_view> matches(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace covey::text
