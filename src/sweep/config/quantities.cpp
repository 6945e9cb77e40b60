#include "sweep/config/quantities.h"

#include <charconv>

namespace covey::config {
namespace {

template <std::size_t Count>
double read_quantity(Section& section, std::string_view key, const Names<double, Count>& units,
                     const Bounds& bounds) {
  const Item* item = section.optional(key);
  if (item == nullptr) return 0;
  if (item->as<std::string>() == nullptr) return section.number_of(*item, key, bounds);
  std::string text = *item->as<std::string>();
  std::erase(text, ' ');
  double count = 0;
  const std::string_view unit = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const std::string place =
      fmt::format("{}: {} is \"{}\"", item->origin, key, *item->as<std::string>());
  const double total = count * at_place(place, [&] { return choose(units, "unit", unit); });
  return section.number_of({total, item->origin}, key, bounds);
}

}  // namespace

std::int64_t read_bytes(Section& section, std::string_view key) {
  constexpr Names<double, 7> kUnits = {{{"kB", 1e3},
                                        {"MB", 1e6},
                                        {"GB", 1e9},
                                        {"TB", 1e12},
                                        {"KiB", 0x1p10},
                                        {"MiB", 0x1p20},
                                        {"GiB", 0x1p30}}};
  return static_cast<std::int64_t>(read_quantity(section, key, kUnits, {.low = 1, .high = 1e18}));
}

double read_seconds(Section& section, std::string_view key) {
  constexpr Names<double, 5> kUnits = {
      {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}}};
  return read_quantity(section, key, kUnits, kPositive);
}

}  // namespace covey::config
