#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "covey/error.h"
#include "covey/tensor.h"

namespace covey {

/// Lets fmt print a type through its `to_string`.
template <class T>
struct ToStringFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    // Not fmt::format_to, whose symbol Clang spells otherwise than the GCC that built fmt 9.
    auto out = context.out();
    for (const char letter : to_string(value)) *out++ = letter;
    return out;
  }
};

/// Throws an `ErrorType` with a formatted message.
template <class ErrorType, class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw ErrorType(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Calls `function`, and puts `place` before the message of an `Error` that it throws.
template <class Function>
decltype(auto) at_place(std::string_view place, Function&& function) {
  try {
    return std::forward<Function>(function)();
  } catch (Error& error) {
    error.add_context(place);
    throw;
  }
}

/// The message of whatever `error` holds.
std::string message_of(const std::exception_ptr& error);

}  // namespace covey

template <>
struct fmt::formatter<covey::Shape> : covey::ToStringFormatter<covey::Shape> {};
template <>
struct fmt::formatter<covey::DType> : covey::ToStringFormatter<covey::DType> {};
