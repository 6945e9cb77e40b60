#include "data/images/image_files.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "base/workers.h"
#include "covey/pictures.h"
#include "data/classes.h"
#include "data/images/decoding.h"
#include "data/open.h"
#include "data/sample_keys.h"
#include "data/sample_reader.h"
#include "formats/image.h"

namespace covey::data {
namespace {

constexpr std::int64_t kLargestFile = std::int64_t{1} << 30;
constexpr std::string_view kSkipAdvice = "; set data.on_error = \"skip\" to go on without";

/// What a file's first bytes tell.
struct Header {
  /// Empty if it is no picture.
  std::string_view format = {};
  /// 0 if it cannot be read.
  std::int32_t height = 0;
  std::int32_t width = 0;
  std::int32_t channels = 0;
  FileStamp stamp = {};
};

std::string contents_of(const InputFile& file) {
  if (file.size() == 0) fail<DataError>("{}: the file is empty", file.name());
  if (file.size() > kLargestFile)
    fail<DataError>("{}: the file is over the limit of 1 GiB", file.name());
  return file.head(file.size());
}

Shape shape_in(const InputFile& file) {
  constexpr std::int64_t kUsualHeaderBytes = 16384;
  try {
    return formats::image_shape(file.head(kUsualHeaderBytes));
  } catch (const DataError&) {
    return at_place(file.name(), [&] { return formats::image_shape(contents_of(file)); });
  }
}

Header read_header(const std::filesystem::path& path, bool may_be_other, OnError on_error,
                   Edition edition) {
  Header header;
  try {
    const InputFile file(path);
    const std::string start = file.head(formats::kImageMagicBytes);
    header.format = formats::image_format(start);
    if (header.format.empty() ? may_be_other && !has_image_extension(path.native())
                              : !formats::is_readable_image(start, edition == Edition::first))
      return header;
    const Shape shape = shape_in(file);
    return {header.format, static_cast<std::int32_t>(shape[0]), static_cast<std::int32_t>(shape[1]),
            static_cast<std::int32_t>(shape[2]), file.stamp()};
  } catch (const Error&) {
    if (on_error == OnError::fail) throw;
    return {"damaged"};
  }
}

/// What the readers of one set of files share.
struct Files {
  std::filesystem::path folder;
  std::vector<std::string> paths;
  std::vector<std::int32_t> labels;
  /// Empty ones for those that could not be read.
  std::vector<FileStamp> stamps;
};

class ImageReader final : public PictureReader, public HasIds {
 public:
  ImageReader(Description described, std::shared_ptr<const Files> files, Schema schema)
      : PictureReader(std::move(described)), files_(std::move(files)), own_(std::move(schema)) {}

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    Sample sample(wanted.size());
    if (wanted[0]) {
      const InputFile file(place_of(visit.index));
      sample[0].encoded = contents_of(file);
      if (const FileStamp& stamp = files_->stamps[visit.index]; stamp != FileStamp())
        file.require_stamp(stamp);
    }
    if (wanted.size() > 1) sample[1].tensor = Tensor::scalar(files_->labels[visit.index]);
    return sample;
  }

  std::string place_of(std::int64_t index) const override {
    return (files_->folder / files_->paths[index]).string();
  }
  std::string id_of(std::int64_t index) const override { return files_->paths[index]; }
  std::string id_name() const override { return "file"; }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    const std::int64_t channels = channels_in(preprocessing);
    if (channels == 0 || channels == channels_in(own_.preprocessing))
      return with_background_of(preprocessing, Source(shared_from_this()));
    Schema schema = own_;
    schema.preprocessing.edit<PictureDecoding>().channels = channels;
    schema.fields[0].shape = schema.fields[0].shape.with(-1, channels);
    return with_background_of(preprocessing, Source(std::make_shared<ImageReader>(
                                                 description(), files_, std::move(schema))));
  }

 private:
  Schema make_schema() const override { return own_; }

  std::shared_ptr<const Files> files_;
  Schema own_;
};

void refuse_other_formats(const FileListing& listing, const std::vector<Header>& headers) {
  std::map<std::string_view, std::int64_t> counts;
  std::string example;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    if (headers[i].format.empty() || headers[i].channels > 0) continue;
    if (counts.empty()) example = listing.files[i];
    ++counts[headers[i].format];
  }
  if (counts.empty()) return;
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [format, count] : counts)
    parts.push_back(count_of(count, fmt::format("{} picture", format)));
  fail<DataError>("{}: holds {}, such as {}, and Covey reads only {}; convert them, or{} them",
                  listing.name, join(parts, " and "), example, formats::kReadableImages,
                  kSkipAdvice.substr(1));
}

/// Takes out the files that are no pictures, and says so.
void keep_pictures(FileListing& listing, std::vector<Header>& headers) {
  std::vector<std::string> others;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    if (headers[i].format.empty()) {
      others.push_back(listing.files[i]);
      continue;
    }
    headers[kept] = headers[i];
    std::swap(listing.files[kept], listing.files[i]);
    if (!listing.labels.empty()) std::swap(listing.labels[kept], listing.labels[i]);
    ++kept;
  }
  if (kept == 0) {
    fail<DataError>(
        "{}: holds no pictures{}; a data set is a file, a folder of pictures, an LMDB or "
        "TFRecord shards",
        listing.name, others.empty() ? "" : ", only other files such as " + others[0]);
  }
  headers.resize(kept);
  listing.files.resize(kept);
  listing.labels.resize(std::min(kept, listing.labels.size()));
  if (!others.empty())
    listing.warnings.push_back(fmt::format("passed over {} that {} no picture, such as {}",
                                           count_of(std::ssize(others), "file"),
                                           others.size() == 1 ? "holds" : "hold", others[0]));
}

Shape common_shape(const std::vector<Header>& headers, std::int64_t channels) {
  Header all;
  for (const Header& header : headers) {
    if (header.channels == 0) continue;
    const bool fits =
        all.channels == 0 || (header.height == all.height && header.width == all.width);
    all = {{},
           fits ? header.height : std::int32_t{kAny},
           fits ? header.width : std::int32_t{kAny},
           std::max(all.channels, header.channels)};
  }
  return {all.height, all.width, channels > 0 ? channels : std::max(all.channels, 1)};
}

/// Whether a picture is blank over white, but not over black. Photos are spared the decoding.
bool is_white_ink(const std::filesystem::path& path, const Header& header) {
  constexpr std::int64_t kMostPixels = 1 << 20;
  if (header.format == "JPEG" || std::int64_t{header.height} * header.width > kMostPixels)
    return false;
  try {
    const std::string bytes = contents_of(InputFile(path));
    const auto is_blank_over = [&](formats::Background background) {
      const Tensor grey = formats::decode_image(bytes, 1, {background});
      const auto [low, high] = std::ranges::minmax(grey.values<std::uint8_t>());
      return low == high;
    };
    return is_blank_over(formats::Background::white) && !is_blank_over(formats::Background::black);
  } catch (const Error&) {
    return false;  // Damage is reported when the sample is read.
  }
}

/// Numbers the labels, and fills `schema`'s classes if they have names.
std::vector<std::int32_t> code_labels(const FileListing& listing, Schema& schema) {
  const auto unlabelled = std::ranges::find(listing.labels, "");
  if (unlabelled != listing.labels.end()) {
    if (!std::ranges::all_of(listing.labels, &std::string::empty)) {
      schema.notes.push_back(
          fmt::format("it has no classes, since {} lies beside the subfolders and not in one",
                      listing.files[unlabelled - listing.labels.begin()]));
    }
    return {};
  }
  std::map<std::string, std::int32_t> numbers;
  for (const std::string& label : listing.labels)
    numbers[label] = listing.has_plain_labels ? std::stoi(label) : 0;
  if (!listing.has_plain_labels) {
    std::vector<std::string>& classes = schema.preprocessing.classes = keys_of(numbers);
    sort_classes(classes);
    for (std::int32_t label = 0; label < std::ssize(classes); ++label)
      numbers[classes[label]] = label;
  }
  std::vector<std::int32_t> labels(listing.labels.size());
  std::ranges::transform(listing.labels, labels.begin(),
                         [&](const std::string& label) { return numbers[label]; });
  return labels;
}

}  // namespace

Source open_images(FileListing listing, const Format& format, const OpenOptions& options,
                   Edition edition) {
  std::vector<Header> headers(listing.files.size());
  try {
    Pool().state().for_each_tile(std::ssize(headers), [&](std::int64_t i, int) {
      headers[i] = read_header(listing.folder / listing.files[i], listing.may_hold_others,
                               options.on_error, edition);
    });
  } catch (const DataError& error) {
    fail<DataError>("{}{}", error.what(),
                    headers.size() > 1 ? std::string(kSkipAdvice) + " it" : "");
  }
  if (options.on_error == OnError::fail) refuse_other_formats(listing, headers);
  keep_pictures(listing, headers);

  const Shape shape = common_shape(headers, options.channels);
  Schema schema{.fields = {{std::string(kInputField), DType::u8, shape}},
                .notes = listing.notes,
                .is_finite = true};
  schema.preprocessing.edit<PictureDecoding>().channels = shape[-1];
  schema.warn(listing.warnings);
  if (is_white_ink(listing.folder / listing.files[0], headers[0]))
    schema.warn({std::string(kWhiteInkWarning)});
  std::vector<FileStamp> stamps(headers.size());
  std::ranges::transform(headers, stamps.begin(), &Header::stamp);
  std::vector<std::int32_t> labels = code_labels(listing, schema);
  if (!labels.empty()) schema.fields.push_back({std::string(kTargetField), DType::i32, {}});
  return Source(std::make_shared<ImageReader>(
      SampleReader::Description{listing.name, format, std::ssize(headers)},
      std::make_shared<Files>(
          Files{listing.folder, std::move(listing.files), std::move(labels), std::move(stamps)}),
      std::move(schema)));
}

Source from_pictures(const std::vector<std::filesystem::path>& files,
                     std::vector<std::string> labels, const OpenOptions& options) {
  if (files.empty()) fail<DataError>("there are no pictures");
  require_label_for_each(labels, std::ssize(files), "picture");
  if (const auto empty = std::ranges::find(labels, ""); empty != labels.end())
    fail<DataError>("the label of {} is empty", files[empty - labels.begin()].string());
  const Source source = open_images(
      {.name = "the pictures", .files = {files.begin(), files.end()}, .labels = std::move(labels)},
      kPictureFolderFormat, options);
  refuse_unused_options(source, options);
  return with_options(source, options);
}

std::optional<Source> try_pictures(const Location& location) {
  if (!location.is_file())
    return open_images(location.listing(), kPictureFolderFormat, location.options,
                       location.edition);
  const std::string name = location.name();
  if (formats::image_format(location.start()).empty() && !has_image_extension(name))
    return std::nullopt;
  return open_images({.name = name, .files = {name}}, kPictureFormat, location.options);
}

}  // namespace covey::data
