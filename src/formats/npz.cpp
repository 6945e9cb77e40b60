#include "formats/npz.h"

#include <zip.h>

#include <algorithm>
#include <memory>

#include "base/fail.h"
#include "base/file.h"
#include "formats/npy.h"

namespace covey::formats {
namespace {

class Member : public ByteStream {
 public:
  Member(zip_t* archive, zip_uint64_t index, double capacity)
      : file_(zip_fopen_index(archive, index, 0), zip_fclose), capacity_(capacity) {
    if (!file_) fail<DataError>("it cannot be read: {}", zip_strerror(archive));
  }

  std::size_t read(std::span<std::byte> buffer) override {
    std::size_t done = 0;
    while (done < buffer.size()) {
      const zip_int64_t count = zip_fread(file_.get(), buffer.data() + done, buffer.size() - done);
      if (count < 0) fail<DataError>("the file is damaged: {}", zip_file_strerror(file_.get()));
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  double capacity() const override { return capacity_; }

 private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  double capacity_;
};

}  // namespace

bool is_npz(std::string_view first_bytes) {
  return first_bytes.starts_with("PK\x03\x04") || first_bytes.starts_with("PK\x05\x06");
}

NamedTensors read_npz(const std::filesystem::path& path) {
  const auto file_size = static_cast<double>(InputFile(path).size());
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive)
    fail<DataError>("the file is cut short or damaged: its ZIP directory cannot be read");

  NamedTensors arrays;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) {
      fail<DataError>("the file is damaged: {}", zip_strerror(archive.get()));
    }
    std::string_view name = entry.name;
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) continue;
    name.remove_suffix(4);
    const double ratio = entry.comp_method == ZIP_CM_STORE ? 1 : kBestDeflateRatio;
    at_place(fmt::format("array \"{}\"", name), [&] {
      Member member(archive.get(), index,
                    std::min(static_cast<double>(entry.size), file_size * ratio));
      arrays[std::string(name)] = read_npy(member);
    });
  }
  if (arrays.empty()) fail<DataError>("this ZIP archive holds no .npy arrays");
  return arrays;
}

}  // namespace covey::formats
