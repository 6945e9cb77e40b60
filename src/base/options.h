#pragma once

// A struct of options is described once, by a table with a row for each field:
//
//   constexpr auto options_of(Of<DropoutOptions>) {
//     return std::tuple(Option{"rate", &DropoutOptions::rate, kZeroToBelowOne});
//   }
//
// The checks of its bounds, a config's keys and messages, the config that is written for a trial,
// what resuming compares, and Python's keywords all follow from that table. The struct itself has
// the defaults. An enumeration or a variant lists its names in the same way, in a `choices_of`.
// Both are found in the namespace of the type that they describe.

#include <concepts>
#include <functional>
#include <tuple>
#include <type_traits>
#include <variant>

#include "base/bounds.h"
#include "base/names.h"

namespace covey {

template <class Kind>
struct Of {};

template <class Kind, class... Kinds>
concept OneOf = (std::same_as<Kind, Kinds> || ...);

template <class Kind>
concept HasOptions = requires { options_of(Of<Kind>()); };

template <class Kind>
concept HasChoices = requires { choices_of(Of<Kind>()); };

/// A set of the constants below, joined by `|`. It is a type, so that code which has no use for an
/// option need not compile for its value.
template <unsigned Bits>
struct Traits {
  static constexpr unsigned kBits = Bits;

  template <unsigned More>
  constexpr Traits<Bits | More> operator|(Traits<More>) const {
    return {};
  }
};

/// A config must give it.
inline constexpr Traits<1U << 0U> kRequired;
/// Its default stands for "not set", so that need not be within its bounds, and is not written
/// into a trial's config.
inline constexpr Traits<1U << 1U> kOptional;
/// A config has no such key, or has it in another form, which its reader sees to.
inline constexpr Traits<1U << 2U> kNoKey;
/// Its key stands beside that of its struct, as "learning_rate" does beside "optimizer".
inline constexpr Traits<1U << 3U> kBesideParent;
/// Resuming does not compare it: it changes no weight, or is compared in another way.
inline constexpr Traits<1U << 4U> kNotCompared;
/// A config may give it with a unit, as in "2 GB" and "8h".
inline constexpr Traits<1U << 5U> kBytes;
inline constexpr Traits<1U << 6U> kSeconds;
/// A config may give "outputs", for as many as the targets need.
inline constexpr Traits<1U << 7U> kWidth;
/// Of the functions that share its struct, only one takes it.
inline constexpr Traits<1U << 8U> kOfOneLayer;
/// Runs of earlier releases lack it, so resuming notes it only if it differs from its default.
inline constexpr Traits<1U << 9U> kAddedLater;
/// Python may give functions among its names, which go to "metric_functions".
inline constexpr Traits<1U << 10U> kTakesFunctions;
/// The bits from this one on are free for a table's own use.
inline constexpr unsigned kFirstFreeTrait = 1U << 16U;

/// A row of a table. `Member` is a pointer to a field, or a function of the struct.
template <class Member, unsigned Bits = 0>
struct Option {
  constexpr Option(const char* key, Member field, Bounds within = kFinite, Traits<Bits> = {})
      : name(key), member(field), bounds(within) {}
  constexpr Option(const char* key, Member field, Traits<Bits>) : name(key), member(field) {}

  static constexpr unsigned kTraits = Bits;

  template <unsigned Any>
  static constexpr bool has(Traits<Any>) {
    return (Bits & Any) != 0;
  }

  /// Says what a config calls its default, where the value does not tell.
  constexpr Option by_default(const char* text) const {
    Option named = *this;
    named.default_name = text;
    return named;
  }

  template <class Kind>
  constexpr decltype(auto) in(Kind& options) const {
    return std::invoke(member, options);
  }

  const char* name;
  Member member;
  /// Of each number in it.
  Bounds bounds = kFinite;
  const char* default_name = "";
};

/// The table of `Kind`, but for the rows that have any of the traits `Without`.
template <class Kind, unsigned Without = 0>
constexpr auto rows_of() {
  const auto keep = []<class Row>(Row row) {
    if constexpr ((Row::kTraits & Without) == 0) {
      return std::tuple<Row>(row);
    } else {
      return std::tuple();
    }
  };
  return std::apply([&](auto... rows) { return std::tuple_cat(keep(rows)...); },
                    options_of(Of<std::remove_const_t<Kind>>()));
}

/// Calls `function(row, value)` for each of those rows of `options`, which may be const.
template <unsigned Without = 0, class Kind, class Function>
void for_each_option(Kind& options, const Function& function) {
  // Built when compiling: GCC 12 for ARM has garbled such a table that was built at run time.
  static constexpr auto kRows = rows_of<Kind, Without>();
  std::apply([&](const auto&... rows) { (function(rows, rows.in(options)), ...); }, kRows);
}

/// Throws an `ArgumentError` that names the first number in `options` that is out of its bounds.
template <class Kind>
void check_bounds(const Kind& options) {
  [[maybe_unused]] const Kind defaults{};
  for_each_option<kBytes.kBits>(
      options, [&]<class Row, class Type>(const Row& row, const Type& value) {
        if constexpr (OneOf<Type, std::int64_t, double>) {
          if (!Row::has(kOptional | kRequired) || value != row.in(defaults))
            row.bounds.check(row.name, value);
        }
      });
}

/// Gives each option of `to` the value of the one of its name in `from`, if that has one.
template <class From, class To>
void copy_options(const From& from, To& to) {
  for_each_option(from, [&]<class Type>(const auto& source, const Type& value) {
    for_each_option(to, [&]<class Other>(const auto& target, Other& place) {
      if constexpr (std::same_as<Type, Other>) {
        if (std::string_view(source.name) == target.name) place = value;
      }
    });
  });
}

template <HasChoices Enum>
std::string name_of_choice(Enum choice) {
  return name_of(choices_of(Of<Enum>()), choice);
}

/// That of the kind which the variant holds.
template <class... Kinds>
std::string name_of_choice(const std::variant<Kinds...>& choice) {
  for (const auto& [name, kind] : choices_of(Of<std::variant<Kinds...>>())) {
    if (kind.index() == choice.index()) return std::string(name);
  }
  fail<ArgumentError>("this choice has no name");
}

}  // namespace covey
