// Any bytes as a date or a clock, and as a format with a date on the line after it.

#include <cmath>

#include "data/tables/cell_text.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace covey::data;
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  const std::size_t line = std::min(text.find('\n'), text.size());
  looks_like_date(text);
  date_numbers(text);
  read_clock(text);
  const Readings readings = read_date(text);
  const std::optional<double> formatted =
      read_date(text.substr(std::min(line + 1, size)), std::string(text.substr(0, line)));
  for (const std::optional<double>& days : {readings.first, readings.second, formatted}) {
    if (days && (!std::isfinite(*days) || describe_date(*days).empty())) __builtin_trap();
  }
  return 0;
}
