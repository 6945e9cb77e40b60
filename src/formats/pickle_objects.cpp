#include "formats/pickle_objects.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"

namespace covey::formats {
namespace {

void require_sound(bool holds) {
  if (!holds) fail<DataError>("its pickle is cut short or damaged");
}

}  // namespace

PickledObjects::PickledObjects(std::string_view bytes, const std::vector<std::string_view>& allowed)
    : rest_(bytes), allowed_(allowed) {
  constexpr std::size_t kMostSteps = 10'000'000;  // Enough for some 300,000 arrays.
  std::size_t steps = 0;
  for (char opcode = take(1)[0]; opcode != '.'; opcode = take(1)[0]) {
    if (++steps > kMostSteps) fail<DataError>("its pickle is over the limit of 10,000,000 steps");
    follow(opcode);
  }
  require_sound(stack_.size() == 1);
}

// The comments have the opcodes' names in Python's pickletools.
void PickledObjects::follow(char opcode) {
  const auto push_integer = [&](auto number) {
    push({Kind::integer, static_cast<std::int64_t>(number)});
  };
  const auto push_text = [&](std::size_t width) {
    push({.kind = Kind::text, .text = take(take_number(width))});
  };
  switch (static_cast<unsigned char>(opcode)) {
    case 0x80: take(1); return;                                                // PROTO
    case 0x95: take(8); return;                                                // FRAME
    case 'N': push({}); return;                                                // NONE
    case 0x88: return push_integer(1);                                         // NEWTRUE
    case 0x89: return push_integer(0);                                         // NEWFALSE
    case 'K': return push_integer(take_number(1));                             // BININT1
    case 'M': return push_integer(take_number(2));                             // BININT2
    case 'J': return push_integer(static_cast<std::int32_t>(take_number(4)));  // BININT
    case 0x8A: return push_integer(take_number(take_number(1)));  // LONG1, here never negative
    case 'U':                                                     // SHORT_BINSTRING
    case 'C':                                                     // SHORT_BINBYTES
    case 0x8C: return push_text(1);                               // SHORT_BINUNICODE
    case 'T':                                                     // BINSTRING
    case 'B':                                                     // BINBYTES
    case 'X': return push_text(4);                                // BINUNICODE
    case 0x8E: return push_text(8);                               // BINBYTES8
    case '(': return marks_.push_back(stack_.size());             // MARK
    case ')': push({Kind::tuple}); return;                        // EMPTY_TUPLE
    case 't': push({.kind = Kind::tuple, .items = pop_to_mark()}); return;  // TUPLE
    case 0x85: push({.kind = Kind::tuple, .items = pop(1)}); return;        // TUPLE1
    case 0x86: push({.kind = Kind::tuple, .items = pop(2)}); return;        // TUPLE2
    case 0x87: push({.kind = Kind::tuple, .items = pop(3)}); return;        // TUPLE3
    case ']': push({Kind::list}); return;                                   // EMPTY_LIST
    case 'a': return extend(Kind::list, pop(1));                            // APPEND
    case 'e': return extend(Kind::list, pop_to_mark());                     // APPENDS
    case 'R': push({.kind = Kind::call, .items = pop(2)}); return;          // REDUCE
    case 'b': return extend(Kind::call, pop(1));                            // BUILD
    case 'q': return remember(take_number(1));                              // BINPUT
    case 'r': return remember(take_number(4));                              // LONG_BINPUT
    case 0x94: return remember(memo_.size());                               // MEMOIZE
    case 'h': return recall(take_number(1));                                // BINGET
    case 'j': return recall(take_number(4));                                // LONG_BINGET
    case 'c': {                                                             // GLOBAL
      const std::string_view module = take_line();
      return push_global(module, take_line());
    }
    case 0x93: {  // STACK_GLOBAL
      const std::vector<const PickledObject*> parts = pop(2);
      return push_global(parts[0]->text, parts[1]->text);
    }
    default:
      fail<DataError>(
          "its pickle holds more than a list of arrays (opcode 0x{:02x}), or is damaged",
          static_cast<unsigned char>(opcode));
  }
}

std::string_view PickledObjects::take(std::uint64_t count) {
  require_sound(count <= rest_.size());
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::string_view PickledObjects::take_line() {
  const std::string_view line = take(rest_.find('\n'));
  take(1);
  return line;
}

std::uint64_t PickledObjects::take_number(std::size_t bytes) {
  std::uint64_t number = 0;
  require_sound(bytes <= sizeof(number));
  std::memcpy(&number, take(bytes).data(), bytes);
  return number;
}

PickledObject& PickledObjects::push(PickledObject object) {
  return *stack_.emplace_back(&objects_.emplace_back(std::move(object)));
}

void PickledObjects::push_global(std::string_view module, std::string_view name) {
  constexpr std::size_t kLongest = 60;
  PickledObject& global = push({Kind::global});
  global.owned = fmt::format("{}.{}", module.substr(0, kLongest), name.substr(0, kLongest));
  global.text = global.owned;
  if (std::ranges::find(allowed_, global.text) == allowed_.end()) {
    std::ranges::replace_if(global.owned, [](char letter) { return letter < ' '; }, '?');
    fail<DataError>("its pickle asks for {}, which no array needs; nothing was run", global.owned);
  }
}

PickledObject& PickledObjects::top() {
  require_sound(!stack_.empty());
  return *stack_.back();
}

std::vector<const PickledObject*> PickledObjects::pop(std::size_t count) {
  require_sound(count <= stack_.size());
  std::vector<const PickledObject*> items(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                          stack_.end());
  stack_.resize(stack_.size() - count);
  return items;
}

std::vector<const PickledObject*> PickledObjects::pop_to_mark() {
  require_sound(!marks_.empty() && marks_.back() <= stack_.size());
  const std::size_t count = stack_.size() - marks_.back();
  marks_.pop_back();
  return pop(count);
}

void PickledObjects::extend(Kind kind, const std::vector<const PickledObject*>& items) {
  require_sound(top().kind == kind);
  top().items.insert(top().items.end(), items.begin(), items.end());
}

void PickledObjects::remember(std::uint64_t key) { memo_[key] = &top(); }

void PickledObjects::recall(std::uint64_t key) {
  require_sound(memo_.contains(key));
  stack_.push_back(memo_.at(key));
}

}  // namespace covey::formats
