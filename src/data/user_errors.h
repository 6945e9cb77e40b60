#pragma once

// Saying which sample an exception from a user's function is about, without changing its type.

#include <string_view>

namespace covey::data {

/// An exception of another language's, on its way through C++.
class ForeignError {
 public:
  virtual void add_place(std::string_view place) = 0;

 protected:
  ~ForeignError() = default;
};

/// Throws the current exception again, with `place` before its message if it is Covey's, foreign,
/// or of one of the standard library's own types.
[[noreturn]] void rethrow_at(std::string_view place);

}  // namespace covey::data
