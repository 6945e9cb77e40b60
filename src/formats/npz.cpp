#include "formats/npz.h"

#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <memory>

#include "base/fail.h"
#include "base/file.h"
#include "base/output_file.h"
#include "formats/npy.h"

namespace covey::formats {
namespace {

/// A comment that is longer than ZIP allows becomes a member.
constexpr std::size_t kLongestComment = 65535;
constexpr const char* kCommentMember = "covey.json";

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
      advance(count);
    }
    return done;
  }

  double capacity() const override { return capacity_; }

 private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  double capacity_;
};

/// Hands libzip the bytes of a member as it asks for them.
struct Supply {
  const Storage* storage;
  std::int64_t position = 0;
  zip_error_t error{};

  zip_int64_t read(void* data, zip_uint64_t length) noexcept {
    try {
      const auto count = static_cast<std::int64_t>(
          storage->read(position, {static_cast<std::byte*>(data), length}));
      position += count;
      return count;
    } catch (const std::exception&) {
      zip_error_set(&error, ZIP_ER_READ, EIO);
      return -1;
    }
  }

  zip_int64_t describe(zip_stat_t& status) const {
    // A fixed day in 1980, so that equal arrays give equal files.
    constexpr std::time_t kTime = 315'705'600;
    zip_stat_init(&status);
    status.size = storage->size();
    status.mtime = kTime;
    status.valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME;
    return sizeof(status);
  }

  static zip_int64_t answer(void* state, void* data, zip_uint64_t length, zip_source_cmd_t asked) {
    Supply& self = *static_cast<Supply*>(state);
    switch (asked) {
      case ZIP_SOURCE_OPEN: return self.position = 0;
      case ZIP_SOURCE_READ: return self.read(data, length);
      case ZIP_SOURCE_STAT: return self.describe(*static_cast<zip_stat_t*>(data));
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&self.error, data, length);
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      default: return 0;
    }
  }
};

bool add_member(zip_t* archive, const std::string& name, zip_source_t* source) {
  if (source == nullptr) return false;
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0;
}

bool add_comment(zip_t* archive, std::string_view comment) {
  if (comment.size() <= kLongestComment)
    return zip_set_archive_comment(archive, comment.data(), comment.size()) == 0;
  return add_member(archive, kCommentMember,
                    zip_source_buffer(archive, comment.data(), comment.size(), 0));
}

}  // namespace

bool is_npz(std::string_view first_bytes) {
  return first_bytes.starts_with("PK\x03\x04") || first_bytes.starts_with("PK\x05\x06");
}

NpzFile::NpzFile(const std::filesystem::path& path)
    : file_size_(static_cast<double>(InputFile(path).size())),
      archive_(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
  if (!archive_)
    fail<DataError>("the file is cut short or damaged: its ZIP directory cannot be read");
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* found = zip_get_name(archive_.get(), index, 0);
    if (found == nullptr) fail<DataError>("the file is damaged: {}", zip_strerror(archive_.get()));
    const std::string name = found;
    if (name.ends_with(".npy") && !name.starts_with("__MACOSX/"))
      arrays_[name.substr(0, name.size() - 4)] = index;
  }
  if (arrays_.empty()) fail<DataError>("this ZIP archive holds no .npy arrays");
}

std::unique_ptr<ByteStream> NpzFile::open(std::uint64_t member) const {
  zip_stat_t entry;
  if (zip_stat_index(archive_.get(), member, 0, &entry) != 0) {
    fail<DataError>("the file is damaged: {}", zip_strerror(archive_.get()));
  }
  const double ratio = entry.comp_method == ZIP_CM_STORE ? 1 : kBestDeflateRatio;
  return std::make_unique<Member>(archive_.get(), member,
                                  std::min(static_cast<double>(entry.size), file_size_ * ratio));
}

std::string NpzFile::comment() const {
  if (const zip_int64_t index = zip_name_locate(archive_.get(), kCommentMember, 0); index >= 0) {
    const std::unique_ptr<ByteStream> member = open(index);
    std::string text(static_cast<std::size_t>(std::min(member->capacity(), file_size_)), '\0');
    member->read_all(std::as_writable_bytes(std::span(text)), kCommentMember);
    member->require_end(kCommentMember);
    return text;
  }
  int length = 0;
  const char* text = zip_get_archive_comment(archive_.get(), &length, ZIP_FL_ENC_RAW);
  return text == nullptr ? std::string() : std::string(text, length);
}

NamedTensors read_npz(const std::filesystem::path& path) {
  const NpzFile file(path);
  NamedTensors arrays;
  for (const auto& entry : file.arrays()) {
    arrays[entry.first] = at_place(fmt::format("array \"{}\"", entry.first),
                                   [&] { return read_npy(*file.open(entry.second)); });
  }
  return arrays;
}

void write_npz(const std::filesystem::path& path,
               const std::map<std::string, const Storage*>& arrays, std::string_view comment) {
  const Draft draft(path);
  std::deque<Supply> supplies;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open(draft.path().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) fail_to_write(path, errno);
  bool is_well = true;
  // NumPy lists them in this order, in which arr_10 must not come before arr_2.
  std::vector<std::pair<std::string, const Storage*>> ordered(arrays.begin(), arrays.end());
  std::ranges::stable_sort(ordered, {}, [](const auto& entry) {
    return entry.first.starts_with("arr_") ? entry.first.size() : 0;
  });
  for (const auto& [name, storage] : ordered) {
    supplies.push_back({storage});
    is_well =
        is_well && add_member(archive.get(), name + ".npy",
                              zip_source_function(archive.get(), Supply::answer, &supplies.back()));
  }
  if (!is_well || !add_comment(archive.get(), comment) || zip_close(archive.get()) != 0) {
    zip_error_t* error = zip_get_error(archive.get());
    const bool is_system = zip_error_system_type(error) == ZIP_ET_SYS;
    fail_to_write(path, is_system ? zip_error_code_system(error) : EIO);
  }
  // Closing has freed it.
  static_cast<void>(archive.release());
  draft.commit();
}

}  // namespace covey::formats
