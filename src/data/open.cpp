// Tells a data set's format from its contents, and applies the options that all formats share.

#include "data/open.h"

#include "base/fail.h"
#include "data/classes.h"
#include "data/filters.h"
#include "data/images/decoding.h"
#include "data/images/masks.h"
#include "data/images/recipe.h"
#include "data/modality.h"
#include "data/options.h"
#include "data/tables/csv_table.h"
#include "data/text/text_files.h"
#include "formats/caffe.h"
#include "formats/foreign.h"

namespace covey::data {
namespace {

Source open_any(const Location& location) {
  std::vector<std::string> titles;
  for (const auto& [title, try_to_open] : openers()) {
    if (std::optional<Source> source = try_to_open(location)) return *source;
    if (!title.empty()) titles.emplace_back(title);
  }
  if (const std::string other = formats::explain_foreign_format(location.start()); !other.empty())
    fail<DataError>("{}: {}", location.name(), other);
  fail<DataError>("{}: this is not a data set in a format that Covey reads: {}", location.name(),
                  join(titles));
}

Source with_shared_options(Source source, const OpenOptions& options) {
  if (!options.background.empty())
    source = with_decoding({choose(kBackgrounds, "background", options.background)}, source);
  if (!options.positive_class.empty()) source = with_positive_class(source, options.positive_class);
  if (options.image_size) source = with_image_size(source, *options.image_size);
  if (!options.mean_file.empty())
    source = with_mean_image(source, formats::read_caffe_mean(options.mean_file));
  return source;
}

Source open_checked(const Location& location) {
  if (const std::int64_t channels = location.options.channels;
      channels != 0 && channels != 1 && channels != 3)
    fail<ArgumentError>("channels must be 1 or 3, not {}", channels);
  Source source = open_any(location);
  refuse_unused_options(source, location.options);
  return location.options.masks.empty() ? source : with_mask_files(source, location);
}

}  // namespace

void refuse_unused_options(const Source& source, const OpenOptions& options) {
  const OpenOptions defaults;
  const unsigned topics = format_of(source).topics;
  for_each_option(options, [&]<class Row>(const Row& row, const auto& value) {
    if (value == row.in(defaults) || (Row::kTraits & kAllTopics & ~topics) == 0) return;
    // Only its cells tell whether a table names pictures.
    if (Row::has(kAboutPixels | kAboutPictures) && (topics & kAboutCells.kBits) != 0 &&
        channels_in(preprocessing_of(source)) != 0)
      return;
    fail<ArgumentError>("{}: the option {} does not apply to its format, {}", name_of(source),
                        row.name, source.format());
  });
}

Source open_like(const Preprocessing& preprocessing, const std::filesystem::path& path,
                 const OpenOptions& options) {
  if (std::optional<Source> bare = open_bare_text(path, options, preprocessing)) return *bare;
  Location location(path, options);
  location.options = options_like(preprocessing, location);
  return with_shared_options(open_checked(location), location.options);
}

Source with_options(const Source& raw, const OpenOptions& options) {
  const bool skips = options.on_error == OnError::skip;
  return with_shared_options(skips ? without_damaged(raw, names_of(raw.fields()), Pool()) : raw,
                             options);
}

Source open_in(Edition edition, const std::filesystem::path& path, const OpenOptions& options) {
  return with_options(in_edition(edition, open_checked(Location(path, options, edition))), options);
}

Source open(const std::filesystem::path& path, const OpenOptions& options) {
  return open_in(Edition::latest, path, options);
}

}  // namespace covey::data
