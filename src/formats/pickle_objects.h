#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace covey::formats {

/// What a pickle describes.
struct PickledObject {
  enum class Kind : std::uint8_t { none, integer, text, tuple, list, global, call };

  Kind kind = Kind::none;
  /// Booleans are 0 and 1.
  std::int64_t integer = 0;
  /// The bytes of a string, or a global's "module.name". It points into the pickle, or to `owned`.
  std::string_view text = {};
  std::string owned = {};
  /// Of a call: what is called, its arguments, and then any state that the result is given.
  std::vector<const PickledObject*> items = {};
};

/// All of a pickle's objects, which may refer to each other in circles. The bytes must outlive it.
class PickledObjects {
 public:
  /// Any global but those `allowed` is a `DataError`.
  PickledObjects(std::string_view bytes, const std::vector<std::string_view>& allowed);

  const PickledObject& root() const { return *stack_.back(); }

 private:
  using Kind = PickledObject::Kind;

  void follow(char opcode);
  std::string_view take(std::uint64_t count);
  std::string_view take_line();
  std::uint64_t take_number(std::size_t bytes);
  PickledObject& push(PickledObject object);
  void push_global(std::string_view module, std::string_view name);
  PickledObject& top();
  std::vector<const PickledObject*> pop(std::size_t count);
  std::vector<const PickledObject*> pop_to_mark();
  void extend(Kind kind, const std::vector<const PickledObject*>& items);
  void remember(std::uint64_t key);
  void recall(std::uint64_t key);

  std::string_view rest_;
  std::vector<std::string_view> allowed_;
  std::deque<PickledObject> objects_;
  std::vector<PickledObject*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, PickledObject*> memo_;
};

}  // namespace covey::formats
