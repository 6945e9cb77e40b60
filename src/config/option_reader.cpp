#include "config/option_reader.h"

#include <charconv>

#include "config/toml.h"

namespace covey::config {
namespace {

using InitializerReader = Initializer (*)(Section& section);

template <auto Make>
Initializer read_keyless(Section&) {
  return Make();
}

template <auto Make>
Initializer read_normal(Section& section) {
  const double deviation = section.number("deviation", 0.05, kNotNegative);
  return Make(deviation, section.number("mean", 0, kFinite));
}

Initializer read_constant(Section& section) {
  return nn::constant(section.number("value", std::nullopt, kFinite));
}

Initializer read_uniform(Section& section) {
  const double low = section.number("low", -0.05, kFinite);
  return nn::uniform(low, section.number("high", 0.05, {.low = low}));
}

constexpr Names<InitializerReader, 12> kInitializers = {
    {{"glorot_uniform", read_keyless<nn::glorot_uniform>},
     {"glorot_normal", read_keyless<nn::glorot_normal>},
     {"he_uniform", read_keyless<nn::he_uniform>},
     {"he_normal", read_keyless<nn::he_normal>},
     {"lecun_uniform", read_keyless<nn::lecun_uniform>},
     {"lecun_normal", read_keyless<nn::lecun_normal>},
     {"zeros", read_keyless<nn::zeros>},
     {"ones", read_keyless<nn::ones>},
     {"constant", read_constant},
     {"uniform", read_uniform},
     {"normal", read_normal<nn::normal>},
     {"truncated_normal", read_normal<nn::truncated_normal>}}};

/// One value, or each of a list.
template <class Type>
std::vector<Type> read_each(const ValueReader& reader) {
  Array items = reader.item.as<Array>() != nullptr ? *reader.item.as<Array>() : Array{reader.item};
  std::vector<Type> values(items.size());
  for (std::size_t i = 0; i < items.size(); ++i)
    ValueReader{reader.section, reader.key, reader.bounds, items[i]}.read(values[i]);
  return values;
}

/// A number, or text with a unit.
template <std::size_t Count>
double read_quantity(const ValueReader& reader, const Names<double, Count>& units,
                     const Bounds& within) {
  const Section& section = reader.section;
  const std::string_view key = reader.key;
  const Item& item = reader.item;
  if (item.as<std::string>() == nullptr) return section.number_of(item, key, within);
  std::string text = *item.as<std::string>();
  std::erase(text, ' ');
  double count = 0;
  const std::string_view unit = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const std::string place =
      fmt::format("{}: {} is \"{}\"", item.origin, key, *item.as<std::string>());
  const double total = count * at_place(place, [&] { return choose(units, "unit", unit); });
  return section.number_of({total, item.origin}, key, within);
}

}  // namespace

void ValueReader::read(bool& value) const { value = section.flag(key, value); }

void ValueReader::read(std::string& value) const {
  const bool is_bare = item.as<std::int64_t>() != nullptr || item.as<bool>() != nullptr;
  value = is_bare ? inline_text(item) : section.text_of(item, key);
}

void ValueReader::read(std::filesystem::path& value) const { value = section.text_of(item, key); }

void ValueReader::read(std::vector<std::string>& value) const {
  value = read_each<std::string>(*this);
}

void ValueReader::read(std::vector<double>& value) const { value = read_each<double>(*this); }

void ValueReader::read(std::vector<data::NumberCoding>& value) const {
  value = read_each<data::NumberCoding>(*this);
}

void ValueReader::read(Shape& value) const {
  const std::vector sizes = read_each<std::int64_t>(*this);
  if (sizes.empty() || sizes.size() > 3) section.refuse(item, key, "[height, width, channels]");
  value = Shape(sizes);
}

void ValueReader::read(Size2d& value) const {
  const std::vector sides = read_each<std::int64_t>(*this);
  if (sides.empty() || sides.size() > 2) section.refuse(item, key, "a number or [height, width]");
  value = {sides.front(), sides.back()};
}

void ValueReader::read(Padding& value) const {
  if (item.as<std::string>() != nullptr) {
    value = section.choice(key, nn::kPaddings, "");
    return;
  }
  const std::vector sides = read_each<std::int64_t>(*this);
  if (sides.empty() || sides.size() == 3 || sides.size() > 4)
    section.refuse(item, key, "a number, [height, width] or [top, bottom, left, right]");
  value = sides.size() == 4 ? Padding(sides[0], sides[1], sides[2], sides[3])
                            : Padding(sides.front(), sides.back());
}

void ValueReader::read(data::Range& value) const {
  const std::vector ends = read_each<double>(*this);
  const bool may_be_lone = bounds.low < 0;
  if (item.as<Array>() == nullptr ? !may_be_lone : ends.size() != 2)
    section.refuse(item, key, may_be_lone ? "a number or [low, high]" : "[low, high]");
  value = ends.size() == 1 ? data::Range(ends[0]) : data::Range(ends[0], ends[1]);
}

void ValueReader::read(data::TimeColumns<data::OpenOptions> value) const {
  const std::vector columns = read_each<std::string>(*this);
  at_place(item.origin, [&] { value.set(columns); });
}

void ValueReader::read(std::map<std::string, double>& value) const {
  if (item.as<Table>() == nullptr) section.refuse(item, key, "a table such as { layer4 = 0.1 }");
  for (const auto& [name, number] : *item.as<Table>())
    value[name] = section.number_of(number, fmt::format("{}.{}", key, name), bounds);
}

void ValueReader::read(decltype(data::OpenOptions::date_format)& value) const {
  if (item.as<Table>() == nullptr) {
    value = section.text_of(item, key);
    return;
  }
  auto& by_column = value.emplace<1>();
  for (const auto& [column, format] : *item.as<Table>())
    by_column[column] = section.text_of(format, key);
}

void ValueReader::read(Activation& value) const {
  if (section.text_of(item, key) == "softmax") {
    fail<ArgumentError>(
        "{}: leave the softmax out: the loss applies it, and predict gives probabilities",
        item.origin);
  }
  read<Activation>(value);
}

void ValueReader::read(Initializer& value) const {
  Section inner = Section::typed(item, section.place_of(key));
  value = inner.choice("type", kInitializers, default_name)(inner);
  inner.finish();
}

void ValueReader::read(std::optional<Halving>& value) const {
  if (const auto* is_on = item.as<bool>()) {
    if (*is_on) value.emplace();
  } else if (item.as<Table>() == nullptr) {
    section.refuse(item, key, "true, or such as { factor = 3, min_epochs = 1 }");
  } else {
    read(value.emplace());
  }
}

std::int64_t ValueReader::width() const {
  if (item.as<std::string>() == nullptr) return section.integer_of(item, key, bounds);
  if (*item.as<std::string>() != "outputs")
    section.refuse(item, key, "a whole number or \"outputs\"");
  return kOutputs;
}

std::int64_t ValueReader::bytes() const {
  constexpr Names<double, 7> kUnits = {{{"kB", 1e3},
                                        {"MB", 1e6},
                                        {"GB", 1e9},
                                        {"TB", 1e12},
                                        {"KiB", 0x1p10},
                                        {"MiB", 0x1p20},
                                        {"GiB", 0x1p30}}};
  return static_cast<std::int64_t>(read_quantity(*this, kUnits, {.low = 1, .high = 1e18}));
}

double ValueReader::seconds() const {
  constexpr Names<double, 5> kUnits = {
      {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}}};
  return read_quantity(*this, kUnits, bounds);
}

}  // namespace covey::config
