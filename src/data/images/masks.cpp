#include "data/images/masks.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/images/image_files.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

namespace fs = std::filesystem;

/// Red, green and blue, with a byte each.
using MaskColour = std::int32_t;

constexpr std::size_t kMostMaskClasses = 256;

/// A grey's level, or else such as "#ff8000".
std::string name_of_colour(MaskColour colour) {
  return colour == (colour & 0xFF) * 0x010101 ? std::to_string(colour & 0xFF)
                                              : fmt::format("#{:06x}", colour);
}

/// With "images/train" and the name "masks", it is "images/masks" or else "masks/train".
fs::path find_mask_folder(const fs::path& pictures, const std::string& name) {
  std::vector<std::string> tried;
  fs::path above = fs::absolute(pictures).lexically_normal();
  if (above.filename().empty()) above = above.parent_path();
  const fs::path own = above;
  for (; above.has_relative_path(); above = above.parent_path()) {
    const fs::path folder =
        (above.parent_path() / name / own.lexically_relative(above)).lexically_normal();
    if (std::error_code ignored;
        fs::is_directory(folder, ignored) && !fs::equivalent(folder, own, ignored))
      return folder;
    if (tried.size() < 2) tried.push_back(folder.string());
  }
  fail<DataError>("{}: there is no folder of masks for it, such as {}", pictures.string(),
                  join(tried, " or "));
}

/// [height, width] of `MaskColour`s.
Tensor read_mask(const fs::path& path) {
  const std::string bytes = read_file(path);
  return at_place(path.string(), [&] {
    constexpr std::size_t kDepthInPng = 24;
    const std::string_view format = formats::image_format(bytes);
    if (format == "JPEG" ||
        (format == "PNG" && bytes.size() > kDepthInPng && bytes[kDepthInPng] == 16))
      fail<DataError>(
          "a JPEG, or a PNG of 16 bits, does not keep classes apart; save masks as 8-bit PNG");
    const Tensor pixels = formats::decode_image(bytes, 3, {formats::Background::none});
    Tensor colours = Tensor::uninitialized(DType::i32, pixels.shape().slice(0, 2));
    const std::uint8_t* next = pixels.values<std::uint8_t>().data();
    for (MaskColour& colour : colours.mutable_values<MaskColour>()) {
      colour = next[0] << 16 | next[1] << 8 | next[2];
      next += 3;
    }
    return colours;
  });
}

struct MaskFiles {
  fs::path folder;
  /// One for each picture; empty where there is none.
  std::vector<fs::path> paths;
  /// Those that occur, in rising order.
  std::set<MaskColour> colours = {};
};

class MaskReader final : public DerivedReader {
 public:
  MaskReader(const Source& pictures, std::shared_ptr<const MaskFiles> files,
             std::vector<std::string> classes)
      : DerivedReader(pictures), files_(std::move(files)), classes_(std::move(classes)) {
    for (const MaskColour colour : files_->colours) {
      const auto found = std::ranges::find(classes_, name_of_colour(colour));
      if (found != classes_.end())
        labels_[colour] = static_cast<std::int32_t>(found - classes_.begin());
    }
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    Wanted picture(inner().fields().size());
    picture[0] = wanted[0];
    Sample sample = inner().reader().fetch(visit, picture);
    sample.resize(2);
    if (wanted[1])
      sample[1] = {at_sample(*this, visit.index, [&] { return labels_of(visit.index); })};
    return sample;
  }

  std::uint32_t checksum_of(std::int64_t index) const override {
    return crc32c(bytes_of(labels_of(index)), inner().reader().checksum_of(index));
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    const Source pictures = inner().reader().reinterpreted(preprocessing);
    if (preprocessing.classes.empty()) return over(pictures);
    return Source(std::make_shared<MaskReader>(pictures, files_, preprocessing.classes));
  }

 private:
  Source over(const Source& other) const override {
    return Source(std::make_shared<MaskReader>(other, files_, classes_));
  }

  Schema make_schema() const override {
    Schema schema = inner().reader().schema();
    const Field& picture = schema.fields[0];
    schema.fields = {picture, {std::string(kTargetField), DType::i32, picture.shape.slice(0, 2)}};
    schema.preprocessing.classes = classes_;
    std::erase_if(schema.notes,
                  [](const std::string& note) { return note.starts_with("it has no classes"); });
    constexpr std::size_t kManyGreys = 160;
    if (classes_.size() > kManyGreys)
      schema.warn(
          {fmt::format("the masks have {} greys or colours, and each is taken for a class; are "
                       "their edges smoothed?",
                       classes_.size())});
    return schema;
  }

  Tensor labels_of(std::int64_t index) const {
    const fs::path& path = files_->paths[index];
    if (path.empty()) fail<DataError>("{} has no mask of that name", files_->folder.string());
    Tensor labels = read_mask(path);
    for (std::int32_t& label : labels.mutable_values<std::int32_t>()) {
      const auto found = labels_.find(label);
      if (found == labels_.end()) {
        fail<DataError>("{} has the value {}, which is in no mask of the training data",
                        path.string(), name_of_colour(label));
      }
      label = found->second;
    }
    return labels;
  }

  std::shared_ptr<const MaskFiles> files_;
  std::vector<std::string> classes_;
  std::map<MaskColour, std::int32_t> labels_;
};

/// By their paths within `folder`, without extensions.
std::map<fs::path, fs::path> pictures_by_stem(const fs::path& folder) {
  std::map<fs::path, fs::path> found;
  const Location masks(folder);
  for (const std::string& file : masks.listing().files) {
    if (!has_image_extension(file)) continue;
    const auto [other, is_new] = found.emplace(fs::path(file).replace_extension(), folder / file);
    if (!is_new)
      fail<DataError>("{}: is a mask for the same picture as {}", other->second.string(), file);
  }
  return found;
}

void find_colours(const Source& pictures, OnError on_error, MaskFiles& files) {
  std::mutex mutex;
  Pool().state().for_each_tile(pictures.size(), [&](std::int64_t index, int) {
    try {
      const std::string picture = pictures.reader().place_of(index);
      const fs::path& path = files.paths[index];
      if (path.empty())
        fail<DataError>("{}: {} has no mask of that name", picture, files.folder.string());
      Tensor mask = read_mask(path);
      const Shape size = formats::image_shape(read_file(picture)).slice(0, 2);
      if (mask.shape() != size)
        fail<DataError>("{}: it is {}, but its picture is {}", path.string(), mask.shape(), size);
      const auto colours = mask.mutable_values<MaskColour>();
      const std::set<MaskColour> own(colours.begin(), std::ranges::unique(colours).begin());
      if (own.size() > kMostMaskClasses)
        fail<DataError>("{}: it has {} colours, and a mask has one for each class", path.string(),
                        own.size());
      const std::scoped_lock lock(mutex);
      files.colours.insert(own.begin(), own.end());
    } catch (const DataError&) {
      if (on_error == OnError::fail) throw;
      files.paths[index].clear();
    }
  });
}

}  // namespace

Source with_mask_files(const Source& pictures, const Location& location) {
  if (format_of(pictures) != kPictureFolderFormat || location.kind != Location::Kind::folder)
    fail<ArgumentError>("{}: the option masks is for a folder of pictures", location.name());
  const auto files = std::make_shared<MaskFiles>();
  files->folder = find_mask_folder(location.path, location.options.masks);
  const std::map<fs::path, fs::path> masks = pictures_by_stem(files->folder);
  for (std::int64_t index = 0; index < pictures.size(); ++index) {
    const fs::path stem = fs::path(pictures.reader().place_of(index))
                              .lexically_relative(location.listing().folder)
                              .replace_extension();
    auto found = masks.find(stem);
    if (found == masks.end()) found = masks.find(stem.string() + "_mask");
    files->paths.push_back(found == masks.end() ? fs::path() : found->second);
  }
  find_colours(pictures, location.options.on_error, *files);
  std::vector<std::string> classes;
  std::ranges::transform(files->colours, std::back_inserter(classes), name_of_colour);
  return Source(std::make_shared<MaskReader>(pictures, files, std::move(classes)));
}

bool has_a_target_per_pixel(const Source& source) {
  const Field* x = find_field(source, kInputField);
  const Field* y = find_field(source, kTargetField);
  return x != nullptr && y != nullptr && y->shape.rank() >= 2 && y->shape.slice(2).size() == 1 &&
         y->shape.slice(0, 2) == x->shape.slice(0, 2);
}

bool has_mask_files(const Source& source) {
  return format_of(source) == kPictureFolderFormat && has_a_target_per_pixel(source);
}

}  // namespace covey::data
