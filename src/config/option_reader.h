#pragma once

// Reads a struct of options from a section of a config, by the struct's table.

#include <filesystem>
#include <map>

#include "config/section.h"
#include "data/images/options.h"
#include "sweep/options.h"

namespace covey::config {

/// What stands for "outputs" in an option that is a width.
inline constexpr std::int64_t kOutputs = -1;

/// Reads the item of one key. There is a `read` for each type that an option may have.
struct ValueReader {
  Section& section;
  std::string_view key;
  Bounds bounds;
  Item& item;
  /// As in `Option`.
  const char* default_name = "";

  void read(bool& value) const;
  void read(std::int64_t& value) const { value = section.integer_of(item, key, bounds); }
  void read(double& value) const { value = section.number_of(item, key, bounds); }
  /// A class or a column may be named by a number or by true.
  void read(std::string& value) const;
  void read(std::filesystem::path& value) const;

  /// These take one value for a list of one, or for all sides.
  void read(std::vector<std::string>& value) const;
  void read(std::vector<double>& value) const;
  void read(std::vector<data::NumberCoding>& value) const;
  void read(Shape& value) const;
  void read(Size2d& value) const;
  void read(Padding& value) const;
  void read(data::Range& value) const;
  void read(data::TimeColumns<data::OpenOptions> value) const;

  void read(std::map<std::string, double>& value) const;
  void read(decltype(data::OpenOptions::date_format)& value) const;
  void read(Activation& value) const;
  void read(nn::Bias& value) const { read(value.emplace<bool>()); }
  void read(Initializer& value) const;
  void read(std::optional<Halving>& value) const;

  template <class Type>
  void read(std::optional<Type>& value) const {
    read(value.emplace());
  }

  template <HasChoices Enum>
    requires std::is_enum_v<Enum>
  void read(Enum& value) const {
    value = section.choice(key, choices_of(Of<Enum>()), "");
  }

  /// A name, or a table with that as its "type".
  template <class... Kinds>
    requires HasChoices<std::variant<Kinds...>>
  void read(std::variant<Kinds...>& value) const;

  /// A table.
  template <HasOptions Kind>
  void read(Kind& value) const;

  // For options with the traits of these names.
  std::int64_t width() const;
  std::int64_t bytes() const;
  double seconds() const;
};

/// How a config writes an option's default.
template <class Type>
Item item_of(const Type& value) {
  if constexpr (OneOf<Type, bool, std::int64_t, double, std::string>) {
    return {value};
  } else if constexpr (HasChoices<Type>) {
    return {name_of_choice(value)};
  } else if constexpr (std::same_as<Type, Size2d>) {
    return {value.height};
  } else if constexpr (std::same_as<Type, Padding>) {
    return {value.cells()[0]};
  } else if constexpr (std::same_as<Type, nn::Bias>) {
    return {std::get<bool>(value)};
  } else if constexpr (std::same_as<Type, data::Range>) {
    return item_of(std::vector{value.low, value.high});
  } else if constexpr (std::same_as<Type, Initializer>) {
    fail<ArgumentError>("an initializer's row must name its default");
  } else {
    Array items;
    for (const auto& element : value) items.push_back(item_of(element));
    return {items};
  }
}

/// Reads one option into `value`, which holds its default.
template <class Row, class Type>
void read_option(Section& section, const Row& row, Type&& value) {
  Item* item = nullptr;
  if constexpr (Row::has(kRequired)) {
    item = section.required(row.name);
  } else if constexpr (Row::has(kOptional)) {
    item = section.optional(row.name);
  } else {
    item = &section.with_default(
        row.name, *row.default_name != 0 ? Item{std::string(row.default_name)} : item_of(value));
  }
  if (item == nullptr) return;
  const ValueReader reader{section, row.name, row.bounds, *item, row.default_name};
  if constexpr (Row::has(kWidth)) {
    value = reader.width();
  } else if constexpr (Row::has(kBytes)) {
    value = reader.bytes();
  } else if constexpr (Row::has(kSeconds)) {
    value = reader.seconds();
  } else {
    reader.read(value);
  }
}

/// Reads each of the `options` that has a key and none of the traits `Without`. It writes the
/// defaults into the section, and leaves it to the caller to `finish` that.
template <unsigned Without = 0, class Kind>
void read_options(Section& section, Kind& options) {
  for_each_option<Without | kNoKey.kBits>(
      options, [&](const auto& row, auto&& value) { read_option(section, row, value); });
}

/// Reads a section's "type", for which `choice` holds the default, and that type's options.
template <class Variant>
void read_typed(Section& section, Variant& choice) {
  choice = section.choice("type", choices_of(Of<Variant>()), name_of_choice(choice));
  std::visit(
      [&]<class Kind>(Kind& kind) {
        if constexpr (HasOptions<Kind>) read_options<kBesideParent.kBits>(section, kind);
      },
      choice);
  section.finish();
}

template <class... Kinds>
  requires HasChoices<std::variant<Kinds...>>
void ValueReader::read(std::variant<Kinds...>& value) const {
  Section inner = Section::typed(item, section.place_of(key));
  read_typed(inner, value);
  const auto read_beside = [&]<class Row>(const Row& row, [[maybe_unused]] auto& number) {
    if constexpr (Row::has(kBesideParent)) read_option(section, row, number);
  };
  std::visit(
      [&]<class Kind>(Kind& kind) {
        if constexpr (HasOptions<Kind>) for_each_option(kind, read_beside);
      },
      value);
}

template <HasOptions Kind>
void ValueReader::read(Kind& value) const {
  Section inner(item, section.place_of(key));
  read_options(inner, value);
  inner.finish();
}

}  // namespace covey::config
