#include "formats/storage.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/fail.h"
#include "base/memory.h"
#include "base/output_file.h"

namespace covey::formats {
namespace {

constexpr std::int64_t kPieceBytes = std::int64_t{1} << 18;

std::filesystem::path temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != 0) return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

int open_nameless_file(const std::filesystem::path& folder) {
  std::string name = folder / "covey-spool-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail_to_write(folder, errno);
  unlink(name.c_str());
  return descriptor;
}

}  // namespace

std::string Storage::read_string(std::int64_t offset, std::int64_t count) const {
  std::string bytes(std::clamp<std::int64_t>(size() - offset, 0, count), '\0');
  bytes.resize(read(offset, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

Spool::Spool(std::int64_t memory_bytes, std::filesystem::path folder)
    : memory_bytes_(memory_bytes), folder_(std::move(folder)) {}

Spool::~Spool() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::size_t Spool::read(std::int64_t offset, std::span<std::byte> buffer) const {
  std::size_t done = 0;
  while (done < buffer.size() && offset < spilled_) {
    const ssize_t count = pread(descriptor_, buffer.data() + done, buffer.size() - done, offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      const std::error_code code(count < 0 ? errno : EIO, std::generic_category());
      throw FileError("cannot read a temporary file: " + code.message(), code);
    }
    done += count;
    offset += count;
  }
  if (done == buffer.size() || offset >= size()) return done;
  return done + tail_.copy(reinterpret_cast<char*>(buffer.data()) + done, buffer.size() - done,
                           offset - spilled_);
}

void Spool::reserve(std::int64_t bytes) {
  if (bytes <= memory_bytes_) {
    tail_.reserve(bytes);
    ask_for_huge_pages(tail_.data(), bytes);
  } else {
    memory_bytes_ = std::min(memory_bytes_, kPieceBytes);
  }
}

void Spool::append(std::string_view bytes) {
  tail_ += bytes;
  if (std::ssize(tail_) > memory_bytes_) spill();
}

void Spool::append(ByteStream& stream, std::int64_t count) {
  std::string piece(std::min(count, kPieceBytes), '\0');
  while (count > 0) {
    const std::int64_t start = stream.position();
    const std::span buffer = std::span(piece).first(std::min(count, kPieceBytes));
    const auto keep = [&] { append(std::string_view(piece).substr(0, stream.position() - start)); };
    try {
      stream.read(std::as_writable_bytes(buffer));
    } catch (const DataError&) {
      keep();
      throw;
    }
    keep();
    if (stream.position() - start < std::ssize(buffer)) return;
    count -= std::ssize(buffer);
  }
}

void Spool::spill() {
  const bool is_default = folder_.empty();
  const std::filesystem::path folder = is_default ? temporary_folder() : folder_;
  try {
    if (descriptor_ < 0) descriptor_ = open_nameless_file(folder);
    write_all(descriptor_, tail_, folder);
  } catch (WriteError& error) {
    if (is_default) error.add_note("for an unpacked copy; set TMPDIR to a folder that has room");
    throw;
  }
  spilled_ += std::ssize(tail_);
  tail_.clear();
  if (tail_.capacity() > 4 * kPieceBytes) tail_.shrink_to_fit();
  memory_bytes_ = std::min(memory_bytes_, kPieceBytes);
}

}  // namespace covey::formats
