#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/wording.h"

namespace covey {

/// The names that a fixed set of choices goes by in files, configs and messages.
template <class Choice, std::size_t Count>
using Names = std::array<std::pair<std::string_view, Choice>, Count>;

/// The choice called `name`. Otherwise an `ArgumentError` says which `kind` of thing is unknown.
template <class Choice, std::size_t Count>
Choice choose(const Names<Choice, Count>& names, std::string_view kind, std::string_view name) {
  for (const auto& [known, choice] : names) {
    if (known == name) return choice;
  }
  fail<ArgumentError>("unknown {} \"{}\"; {}", kind, name, suggest(name, keys_of(names)));
}

template <class Choice, std::size_t Count>
std::string name_of(const Names<Choice, Count>& names, Choice choice) {
  for (const auto& [name, known] : names) {
    if (known == choice) return std::string(name);
  }
  fail<ArgumentError>("{} is not one of its enumeration's values", static_cast<int>(choice));
}

}  // namespace covey
