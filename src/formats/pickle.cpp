#include "formats/pickle.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>

#include "base/fail.h"
#include "formats/array_layout.h"

namespace covey::formats {
namespace {

/// What an array of arrays needs. Any other global is a `DataError`.
constexpr auto kAllowedGlobals = std::to_array<std::string_view>(
    {"numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct", "numpy.ndarray",
     "numpy.dtype", "_codecs.encode", "__builtin__.bytes"});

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

using Kind = PickledObject::Kind;

void require_sound(bool holds) {
  if (!holds) fail<DataError>("its pickle is cut short or damaged");
}

/// All of a pickle's objects, which may refer to each other in circles. The bytes must outlive it.
class PickledObjects {
 public:
  explicit PickledObjects(std::string_view bytes) : rest_(bytes) {
    constexpr std::size_t kMostSteps = 10'000'000;  // Enough for some 300,000 arrays.
    std::size_t steps = 0;
    for (char opcode = take(1)[0]; opcode != '.'; opcode = take(1)[0]) {
      if (++steps > kMostSteps) fail<DataError>("its pickle is over the limit of 10,000,000 steps");
      follow(opcode);
    }
    require_sound(stack_.size() == 1);
  }

  const PickledObject& root() const { return *stack_.back(); }

 private:
  // The comments have the opcodes' names in Python's pickletools.
  void follow(char opcode) {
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

  std::string_view take(std::uint64_t count) {
    require_sound(count <= rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }

  std::uint64_t take_number(std::size_t bytes) {
    std::uint64_t number = 0;
    require_sound(bytes <= sizeof(number));
    std::memcpy(&number, take(bytes).data(), bytes);
    return number;
  }

  PickledObject& push(PickledObject object) {
    return *stack_.emplace_back(&objects_.emplace_back(std::move(object)));
  }

  void push_global(std::string_view module, std::string_view name) {
    constexpr std::size_t kLongest = 60;
    PickledObject& global = push({Kind::global});
    global.owned = fmt::format("{}.{}", module.substr(0, kLongest), name.substr(0, kLongest));
    global.text = global.owned;
    if (std::ranges::count(kAllowedGlobals, global.text) == 0) {
      std::ranges::replace_if(global.owned, [](char letter) { return letter < ' '; }, '?');
      fail<DataError>("its pickle asks for {}, which no array needs; nothing was run",
                      global.owned);
    }
  }

  PickledObject& top() {
    require_sound(!stack_.empty());
    return *stack_.back();
  }

  std::vector<const PickledObject*> pop(std::size_t count) {
    require_sound(count <= stack_.size());
    std::vector<const PickledObject*> items(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                            stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<const PickledObject*> pop_to_mark() {
    require_sound(!marks_.empty() && marks_.back() <= stack_.size());
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  void extend(Kind kind, const std::vector<const PickledObject*>& items) {
    require_sound(top().kind == kind);
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void remember(std::uint64_t key) { memo_[key] = &top(); }

  void recall(std::uint64_t key) {
    require_sound(memo_.contains(key));
    stack_.push_back(memo_.at(key));
  }

  std::string_view rest_;
  std::deque<PickledObject> objects_;
  std::vector<PickledObject*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, PickledObject*> memo_;
};

void require_arrays(bool holds) {
  if (!holds) fail<DataError>("its pickle is not a list of arrays of numbers, or is damaged");
}

const PickledObject& item_of(const PickledObject& object, Kind kind, std::size_t index) {
  require_arrays(object.kind == kind && index < object.items.size());
  return *object.items[index];
}

/// Of a call to a global whose name ends as `function` does.
const PickledObject& part_of(const PickledObject& call, std::string_view function,
                             std::size_t index) {
  const PickledObject& called = item_of(call, Kind::call, 0);
  require_arrays(called.kind == Kind::global && called.text.ends_with(function));
  return item_of(call, Kind::call, index);
}

/// An array's state is (1, shape, dtype, is_fortran, payload).
const PickledObject& state_of(const PickledObject& array, std::size_t index) {
  return item_of(part_of(array, "._reconstruct", 2), Kind::tuple, index);
}

ArrayLayout layout_of(const PickledObject& array) {
  const PickledObject& dtype = state_of(array, 2);
  const std::string_view code = item_of(part_of(dtype, ".dtype", 1), Kind::tuple, 0).text;
  const std::string_view order = item_of(part_of(dtype, ".dtype", 2), Kind::tuple, 1).text;
  require_arrays(code.size() == 2 && state_of(array, 1).kind == Kind::tuple);
  ArrayLayout layout{{code[0], static_cast<std::size_t>(code[1] - '0'), order == ">"},
                     {},
                     state_of(array, 3).integer != 0};
  require_arrays(layout.format.is_supported());
  for (const PickledObject* size : state_of(array, 1).items) {
    require_arrays(size->kind == Kind::integer && size->integer >= 0);
    layout.shape = layout.shape.joined({size->integer});
  }
  return layout;
}

/// Python 3 has no bytes in protocol 2, so it writes a call that encodes text as Latin-1.
std::string bytes_in(const PickledObject& payload) {
  if (payload.kind == Kind::text) return std::string(payload.text);
  if (item_of(payload, Kind::call, 0).text.ends_with(".bytes")) return "";
  const std::string_view text = item_of(part_of(payload, ".encode", 1), Kind::tuple, 0).text;
  std::string bytes;
  for (std::size_t index = 0; index < text.size(); ++index) {
    auto byte = static_cast<unsigned char>(text[index]);
    if (byte >= 0x80) {
      require_arrays((byte == 0xC2 || byte == 0xC3) && ++index < text.size());
      byte = (byte << 6U) | (static_cast<unsigned char>(text[index]) & 0x3FU);
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

Tensor decode_array(const PickledObject& array, std::int64_t& bytes_left) {
  const ArrayLayout layout = layout_of(array);
  const std::string bytes = bytes_in(state_of(array, 4));
  bytes_left -= std::ssize(bytes);
  require_arrays(std::ssize(bytes) == layout.byte_size() && bytes_left >= 0);
  const Tensor raw = Tensor::borrow(DType::u8, {std::ssize(bytes)}, bytes.data()).clone();
  return decode_elements(to_row_major(raw, layout), layout.format, layout.shape);
}

}  // namespace

std::vector<Tensor> decode_pickled_arrays(std::string_view bytes) {
  const PickledObjects objects(bytes);
  const PickledObject& list = state_of(objects.root(), 4);
  require_arrays(list.kind == Kind::list);
  // A pickle can name one object any number of times, which must not multiply the memory.
  std::int64_t bytes_left = std::ssize(bytes);
  std::map<const PickledObject*, Tensor> decoded;
  std::vector<Tensor> arrays;
  for (const PickledObject* array : list.items) {
    if (!decoded.contains(array)) decoded[array] = decode_array(*array, bytes_left);
    arrays.push_back(decoded.at(array));
  }
  return arrays;
}

}  // namespace covey::formats
