#pragma once

// The options with which data is opened and split.

#include "base/options.h"
#include "covey/open.h"

namespace covey::text {

constexpr auto options_of(Of<VocabularyOptions>) {
  return std::tuple(Option{"min_count", &VocabularyOptions::min_count, kCount},
                    Option{"max_size", &VocabularyOptions::max_size, kCountOrZero});
}

constexpr auto options_of(Of<SpecialWords>) {
  return std::tuple(Option{"start_word", &SpecialWords::start_word},
                    Option{"end_word", &SpecialWords::end_word},
                    Option{"unknown_word", &SpecialWords::unknown_word},
                    Option{"pad_word", &SpecialWords::pad_word});
}

}  // namespace covey::text

namespace covey::data {

// What an option of `OpenOptions` is about. A `Format` lists the topics that apply to it, and an
// option without one applies to all.

/// Named columns, as in a table or in records.
inline constexpr Traits<kFirstFreeTrait << 0U> kAboutColumns;
/// Cells that are text.
inline constexpr Traits<kFirstFreeTrait << 1U> kAboutCells;
inline constexpr Traits<kFirstFreeTrait << 2U> kAboutDelimiters;
inline constexpr Traits<kFirstFreeTrait << 3U> kAboutEncoding;
inline constexpr Traits<kFirstFreeTrait << 4U> kAboutWords;
/// Pixels, wherever they come from; and the decoding of picture files.
inline constexpr Traits<kFirstFreeTrait << 5U> kAboutPixels;
inline constexpr Traits<kFirstFreeTrait << 6U> kAboutPictures;
inline constexpr Traits<kFirstFreeTrait << 7U> kAboutBareBytes;
inline constexpr unsigned kAllTopics = kFirstFreeTrait * 0xFFU;

/// It says how one file is written, so it may differ between training and prediction.
inline constexpr Traits<kFirstFreeTrait << 8U> kForNewData;

/// Configs and Python give `time` and `time_of_day` as one option, of one or two columns.
template <class Options>
struct TimeColumns {
  Options& options;

  /// Throws an `ArgumentError` for more than two.
  void set(const std::vector<std::string>& columns) const {
    if (columns.size() > 2) throw ArgumentError("time takes a column, or a date's and a clock's");
    if (!columns.empty()) options.time = columns[0];
    if (columns.size() == 2) options.time_of_day = columns[1];
  }

  bool operator==(const TimeColumns& other) const {
    return options.time == other.options.time && options.time_of_day == other.options.time_of_day;
  }
};

constexpr Names<OnError, 2> choices_of(Of<OnError>) {
  return {{{"fail", OnError::fail}, {"skip", OnError::skip}}};
}

constexpr Names<SplitMethod, 5> choices_of(Of<SplitMethod>) {
  return {{{"automatic", SplitMethod::automatic},
           {"stratified", SplitMethod::stratified},
           {"random", SplitMethod::random},
           {"group", SplitMethod::group},
           {"time", SplitMethod::time}}};
}

constexpr auto options_of(Of<SplitOptions>) {
  return std::tuple(Option{"method", &SplitOptions::method}, Option{"seed", &SplitOptions::seed});
}

constexpr auto options_of(Of<Window>) {
  return std::tuple(Option{"length", &Window::length, kCount, kRequired},
                    Option{"horizon", &Window::horizon, kCount},
                    Option{"stride", &Window::stride, kCount});
}

constexpr Names<NumberCoding, 4> choices_of(Of<NumberCoding>) {
  return {{{"standard", StandardNumbers()},
           {"clipped", ClippedNumbers()},
           {"rank", RankedNumbers()},
           {"bins", BinnedNumbers()}}};
}

constexpr auto options_of(Of<BinnedNumbers>) {
  return std::tuple(Option{"count", &BinnedNumbers::count, Bounds{1, 256}});
}

/// `read_columns` is for whoever opens a file to give, and has no row.
constexpr auto options_of(Of<OpenOptions>) {
  using Open = OpenOptions;
  const auto time = []<class Options>(Options& options) { return TimeColumns<Options>{options}; };
  return std::tuple(
      Option{"target", &Open::target, kOptional | kAboutColumns},
      Option{"positive_class", &Open::positive_class, kOptional},
      Option{"on_error", &Open::on_error, kForNewData},
      Option{"id", &Open::id, kOptional | kAboutColumns | kForNewData},
      Option{"ignore", &Open::ignore, kOptional | kAboutColumns},
      Option{"categorical", &Open::categorical, kOptional | kAboutColumns},
      Option{"numeric", &Open::numeric, kOptional | kAboutColumns},
      Option{"group", &Open::group, kOptional | kAboutColumns},
      Option{"time", time, kOptional | kAboutColumns},
      Option{"delimiter", &Open::delimiter, kOptional | kAboutDelimiters | kForNewData},
      Option{"decimal", &Open::decimal, kOptional | kAboutCells | kForNewData},
      Option{"encoding", &Open::encoding, kOptional | kAboutEncoding | kForNewData},
      Option{"image_size", &Open::image_size, kCount, kOptional | kAboutPixels},
      Option{"channels", &Open::channels, kCount, kOptional | kAboutPictures},
      Option{"mean_file", &Open::mean_file, kOptional | kAboutPixels},
      Option{"shape", &Open::shape, kCount, kOptional | kAboutBareBytes},
      Option{"text", &Open::text, kOptional | kAboutCells},
      Option{"vocabulary", &Open::vocabulary, kOptional | kAboutWords},
      Option{"max_length", &Open::max_length, kCount, kOptional | kAboutWords},
      Option{"window", &Open::window, kOptional | kAboutCells},
      Option{"header", &Open::header, kOptional | kAboutDelimiters | kForNewData},
      Option{"date_format", &Open::date_format, kOptional | kAboutColumns | kForNewData},
      Option{"image", &Open::image, kOptional | kAboutCells},
      Option{"background", &Open::background, kOptional | kAboutPictures},
      Option{"numbers", &Open::numbers, kOptional | kAboutCells},
      Option{"flag_empty", &Open::flag_empty, kOptional | kAboutCells},
      Option{"calendar", &Open::calendar, kOptional | kAboutCells},
      Option{"embed_above", &Open::embed_above, kCountOrZero, kOptional | kAboutCells},
      Option{"weight", &Open::weight, kOptional | kAboutCells | kForNewData},
      Option{"per", &Open::per, kOptional | kAboutCells},
      Option{"masks", &Open::masks, kOptional | kForNewData},
      Option{"tokenizer", &Open::tokenizer, kOptional | kNoKey | kAboutWords});
}

}  // namespace covey::data
