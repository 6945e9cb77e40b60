// Tells a data set's format from its contents, and applies the options that all formats share.

#include "data/open.h"

#include <glob.h>

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "data/array_files.h"
#include "data/backgrounds.h"
#include "data/filters.h"
#include "data/image_files.h"
#include "data/images/recipe.h"
#include "data/records/records.h"
#include "data/records/shard_files.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "data/tables/csv_table.h"
#include "data/text_files.h"
#include "formats/byte_stream.h"
#include "formats/caffe.h"
#include "formats/foreign.h"
#include "formats/image.h"
#include "formats/text_encoding.h"

namespace covey::data {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

std::string first_bytes(const fs::path& path) {
  return at_place(path.string(), [&] {
    std::string bytes(4096, '\0');
    bytes.resize(formats::open_stream(path)->read(std::as_writable_bytes(std::span(bytes))));
    return bytes;
  });
}

Paths files_matching(const fs::path& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found);
  Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::erase_if(paths, [](const fs::path& path) { return !path.has_filename(); });
  if (paths.empty()) fail<MissingFileError>("{}: no file matches this pattern", pattern.string());
  std::ranges::sort(paths);
  return paths;
}

Source open_pattern(const fs::path& pattern, const OpenOptions& options, Edition edition) {
  Paths paths = files_matching(pattern);
  if (std::ranges::any_of(paths, is_tfrecord)) {
    std::erase_if(paths,
                  [](const fs::path& path) { return is_shard_index(path) && !is_tfrecord(path); });
    return open_tfrecords(pattern.string(), paths, options);
  }
  ImageListing listing{
      .name = pattern.string(), .files = {paths.begin(), paths.end()}, .may_hold_others = true};
  return holds_texts(listing.files) ? open_text_files(listing, options)
                                    : open_images(std::move(listing), options, edition);
}

Source open_folder(const fs::path& folder, const OpenOptions& options, Edition edition) {
  ImageListing listing = list_folder(folder);
  Paths shards;
  for (const std::string& file : listing.files) {
    // A damaged shard is told by its name, so that it is not passed over.
    if (file.find('/') == std::string::npos && !has_image_extension(file) &&
        (is_tfrecord(folder / file) ||
         (file.find(".tfrecord") != std::string::npos && !is_shard_index(file))))
      shards.push_back(folder / file);
  }
  if (edition != Edition::first) require_one_split(folder, shards);
  if (!shards.empty()) return open_tfrecords(folder.string(), shards, options);
  return holds_texts(listing.files) ? open_text_files(listing, options)
                                    : open_images(std::move(listing), options, edition);
}

bool names_columns(const OpenOptions& options) {
  return !options.target.empty() || !options.image.empty() || !options.id.empty() ||
         !options.ignore.empty() || !options.categorical.empty() || !options.numeric.empty() ||
         !options.group.empty() || !options.time.empty() || options.header.has_value() ||
         !options.delimiter.empty();
}

Source open_file(const fs::path& path, const OpenOptions& options, Edition edition) {
  const std::string name = path.string();
  if (InputFile(path).size() == 0) fail<DataError>("{}: the file is empty", name);
  if (is_tfrecord(path)) return open_tfrecords(name, {path}, options);
  const std::string start = first_bytes(path);
  const bool is_archive = start.starts_with("PK") && start.find(".npy") == std::string::npos;
  if (is_array_file(path) && (!is_archive || path.extension() == ".npz")) return open_arrays(path);
  if (!formats::image_format(start).empty() || has_image_extension(name))
    return open_images({.name = name, .format = "image", .files = {name}}, options);
  if (path.filename().string().find(".tfrecord") != std::string::npos)
    return open_tfrecords(name, {path}, options);  // Damaged.
  // A delimiter says that it is a table after all.
  if (const std::string other = formats::explain_foreign_format(start);
      !other.empty() && options.delimiter.empty())
    fail<DataError>("{}: {}", name, other);
  if (!formats::looks_like_text(start)) {
    fail<DataError>(
        "{}: this is not a data set in a format that Covey reads: CSV, a picture, a list of "
        "pictures, LMDB, TFRecord, IDX, npz or npy",
        name);
  }
  const ListKind kind = kind_of_list(path, start, edition);
  if (kind == ListKind::labelled_paths && !names_columns(options))
    return open_images(read_image_list(path, options.encoding), options, edition);
  OpenOptions of_table = options;
  if (kind == ListKind::spaced_columns && options.delimiter.empty()) of_table.delimiter = " ";
  return open_csv(path, of_table);
}

Source open_any(const fs::path& path, const OpenOptions& options, Edition edition) {
  if (!is_present(path) && path.string().find_first_of("*?[") != std::string::npos)
    return open_pattern(path, options, edition);
  if (is_present(path) && is_lmdb(path)) return open_lmdb(path, options);
  return is_folder(path) ? open_folder(path, options, edition) : open_file(path, options, edition);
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

Source open_checked(const fs::path& path, const OpenOptions& options, Edition edition) {
  if (options.channels != 0 && options.channels != 1 && options.channels != 3)
    fail<ArgumentError>("channels must be 1 or 3, not {}", options.channels);
  Source source = open_any(path, options, edition);
  refuse_unused_options(source, options);
  return source;
}

}  // namespace

void refuse_unused_options(const Source& source, const OpenOptions& options) {
  const std::string& format = source.format();
  const bool is_text = format == "csv" || format == "tsv";
  const bool has_columns = is_text || format == "tfrecord";
  const bool is_prose = format == "text_files" || format == "texts";
  const bool has_files = format == "image" || format == "images" || format == "list";
  const auto check = [&](std::string_view option, bool is_given, bool applies) {
    if (is_given && !applies)
      fail<ArgumentError>("{}: the option {} does not apply to its format, {}", name_of(source),
                          option, format);
  };
  check("target", !options.target.empty(), has_columns);
  check("id", !options.id.empty(), has_columns);
  check("ignore", !options.ignore.empty(), has_columns);
  check("categorical", !options.categorical.empty(), has_columns);
  check("numeric", !options.numeric.empty(), has_columns);
  check("group", !options.group.empty(), has_columns);
  check("time", !options.time.empty(), has_columns);
  check("delimiter", !options.delimiter.empty(), is_text);
  check("decimal", !options.decimal.empty(), is_text);
  check("encoding", !options.encoding.empty(),
        is_text || format == "list" || format == "text_files");
  check("header", options.header.has_value(), is_text);
  check("date_format", options.date_format != OpenOptions().date_format, has_columns);
  check("time_of_day", !options.time_of_day.empty(), has_columns);
  check("image", !options.image.empty(), is_text);
  const bool is_about_pictures = options.image_size || !options.mean_file.empty() ||
                                 options.channels != 0 || !options.background.empty();
  if (is_about_pictures && is_text && preparation_of(source).channels != 0) return;
  check("image_size", options.image_size.has_value(), !is_text && !is_prose);
  check("mean_file", !options.mean_file.empty(), !is_text && !is_prose);
  const bool may_decode = has_files || format == "lmdb" || format == "tfrecord";
  check("channels", options.channels != 0, may_decode);
  check("background", !options.background.empty(), may_decode);
  check("text", !options.text.empty(), is_text);
  check("window", options.window.has_value(), is_text);
  check("max_length", options.max_length != 0, is_text || is_prose);
  check("vocabulary", options.vocabulary != text::VocabularyOptions(), is_text || is_prose);
  check("shape", options.shape.rank() > 0, format == "tfrecord");
}

Source open_like(const Preparation& preparation, const fs::path& path, OpenOptions options) {
  if (std::optional<Source> bare = open_bare_text(path, options, preparation)) return *bare;
  if (std::error_code ignored; preparation.table && fs::is_regular_file(path, ignored)) {
    const TableCoding& coding = *preparation.table;
    const std::string start = first_bytes(path);
    const std::string_view line = std::string_view(start).substr(0, start.find('\n'));
    if (coding.unnamed_columns > 0 && formats::looks_like_text(start))
      options.header = options.header.value_or(false);
    // Otherwise a table of two columns would pass for a list of pictures.
    if (!coding.image.empty() && formats::looks_like_text(start) &&
        line.find(coding.image) != std::string_view::npos &&
        line.find('.') == std::string_view::npos)
      options.image = coding.image;
  }
  return with_shared_options(open_checked(path, options, Edition::latest), options);
}

Source with_options(const Source& raw, const OpenOptions& options) {
  const bool skips = options.on_error == OnError::skip;
  return with_shared_options(skips ? without_damaged(raw, names_of(raw.fields()), Pool()) : raw,
                             options);
}

Source open_in(Edition edition, const fs::path& path, const OpenOptions& options) {
  return with_options(in_edition(edition, open_checked(path, options, edition)), options);
}

Source open(const fs::path& path, const OpenOptions& options) {
  return open_in(Edition::latest, path, options);
}

}  // namespace covey::data
