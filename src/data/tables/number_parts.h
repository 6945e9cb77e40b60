#pragma once

// The numbers of "x" that a column of numbers or dates becomes.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/names.h"
#include "covey/open.h"

namespace covey::data {

/// One coding of a column, fitted to its training rows.
struct NumberPart {
  enum class Kind : std::uint8_t {
    standard,
    clipped,
    rank,
    bins,
    empty,
    month,
    weekday,
    day,
    time_sine,
    time_cosine
  };

  Kind kind = Kind::standard;
  /// For "standard" and "clipped", the mean and the deviation. For "rank" and "bins", rising values
  /// of the column, between which it is linear.
  std::vector<double> knots = {};
  /// For "rank", its value at each knot.
  std::vector<double> levels = {};
  /// What stands for an empty cell, in those four.
  double filling = 0;

  /// Whether it is "standard" or "clipped"; "rank" or "bins"; or a part of a date.
  bool is_scaled() const { return kind == Kind::standard || kind == Kind::clipped; }
  bool is_piecewise() const { return kind == Kind::rank || kind == Kind::bins; }
  bool is_of_calendar() const { return !is_scaled() && !is_piecewise() && kind != Kind::empty; }

  std::int64_t width() const;

  /// Replaces each value by one number that stands for all `width` of its own. NaN is an empty
  /// cell.
  void pack(std::span<double> values) const;

  /// Writes the numbers that `packed` stands for.
  void unpack(float packed, float* x) const;

  /// Whether its knots and levels are such as fitting gives.
  bool is_sound() const;

  bool operator==(const NumberPart&) const = default;
};

inline constexpr Names<NumberPart::Kind, 10> kPartKinds = {
    {{"standard", NumberPart::Kind::standard},
     {"clipped", NumberPart::Kind::clipped},
     {"rank", NumberPart::Kind::rank},
     {"bins", NumberPart::Kind::bins},
     {"empty", NumberPart::Kind::empty},
     {"month", NumberPart::Kind::month},
     {"weekday", NumberPart::Kind::weekday},
     {"day", NumberPart::Kind::day},
     {"time_sine", NumberPart::Kind::time_sine},
     {"time_cosine", NumberPart::Kind::time_cosine}}};

/// What "clipped" never goes beyond, on either side.
inline constexpr double kClipLimit = 3;

/// The middle of a month, and the deviation of its days.
inline constexpr double kMiddleDay = 16;
inline constexpr double kDayDeviation = 9;

/// The filled cells of a column in the training rows.
struct FilledCells {
  std::vector<double> values;
  double mean = 0;
  double deviation = 0;
  bool has_empty_ones = false;
  bool are_dates = false;
};

/// Whether `options` ask for more than standardised numbers.
bool asks_for_parts(const OpenOptions& options);

std::vector<NumberPart> fit_parts(FilledCells cells, const OpenOptions& options);

/// What comes before the parts in the note on a column.
inline constexpr std::string_view kCodedAs = "; coded as ";

/// Such as "rank, 8 bins, month".
std::string describe_parts(std::span<const NumberPart> parts);

}  // namespace covey::data
