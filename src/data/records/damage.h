#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "base/wording.h"
#include "covey/open.h"

namespace covey::data {

/// How many records are tried before a file is taken to hold something else.
inline constexpr std::int64_t kMostTried = 1000;

/// Throws a `DataError` with `problem`, and how to get past it.
[[noreturn]] inline void fail_at_damage(std::string_view problem) {
  fail<DataError>("{}; set data.on_error = \"skip\" to go on without it", problem);
}

/// Meets the damage that is found while a file is opened, as the user has asked.
class DamageLog {
 public:
  explicit DamageLog(OnError on_error) : on_error_(on_error) {}

  /// Throws, or else notes `problem` and the `loss` that comes of it.
  void report(std::string_view problem, std::string_view loss) {
    if (on_error_ == OnError::fail) fail_at_damage(problem);
    if (++count_ <= kMostNoted) notes_.push_back(fmt::format("{}; {}", problem, loss));
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = notes_;
    if (count_ > kMostNoted)
      all.push_back(fmt::format("and {}", count_of(count_ - kMostNoted, "more damaged place")));
    return all;
  }

 private:
  static constexpr std::int64_t kMostNoted = 5;

  OnError on_error_;
  std::int64_t count_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace covey::data
