#include "formats/base_files.h"

#include "base/checksum.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/random.h"

namespace covey::formats {
namespace {

std::string name_of_base(const WeightFile& base) {
  std::uint64_t sum = 0;
  write_safetensors(base.tensors, base.metadata,
                    [&](std::string_view piece) { sum = derive_key(sum, crc32c(piece)); });
  return fmt::format("{:016x}.safetensors", sum);
}

WeightFile read_base(const std::filesystem::path& path) {
  return at_place(path.string(), [&] {
    WeightFile base;
    base.tensors = read_safetensors(path, &base.metadata);
    if (name_of_base(base) != path.filename())
      fail<DataError>("the file is damaged: it fails its checksum");
    return base;
  });
}

bool holds_sound_base(const std::filesystem::path& path) {
  try {
    return !read_base(path).tensors.empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void BaseFiles::complete(WeightFile& own, const std::filesystem::path& folder) {
  const auto way = own.metadata.extract(kBaseKey);
  if (!way) return;
  const std::filesystem::path path = folder / way.mapped();
  const std::scoped_lock lock(mutex_);
  auto found = read_.find(path.filename());
  if (found == read_.end()) {
    if (!is_present(path)) {
      fail<MissingFileError>(
          "its frozen weights are shared with the other trials of its run, in {}, which is not "
          "there. Keep the run folder together, or resume the run to write that again. While it is "
          "there, \"covey convert TRIAL FOLDER\" makes a model that stands alone",
          way.mapped());
    }
    found = read_.emplace(path.filename(), read_base(path)).first;
  }
  own.tensors.insert(found->second.tensors.begin(), found->second.tensors.end());
  own.metadata.insert(found->second.metadata.begin(), found->second.metadata.end());
}

std::string BaseFiles::keep(const WeightFile& base, const std::filesystem::path& folder) {
  std::string name = name_of_base(base);
  const std::scoped_lock lock(mutex_);
  if (!kept_.contains(name) && !holds_sound_base(folder / name)) {
    make_folder(folder);
    OutputFile file(folder / name);
    write_safetensors(base.tensors, base.metadata,
                      [&](std::string_view piece) { file.write(piece); });
    file.commit();
  }
  kept_.insert(name);
  return name;
}

}  // namespace covey::formats
