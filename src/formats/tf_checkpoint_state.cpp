#include "formats/tf_checkpoint_state.h"

#include <charconv>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"

namespace covey::formats {
namespace {

constexpr std::string_view kLatestKey = "model_checkpoint_path:";
constexpr std::string_view kListKey = "all_model_checkpoint_paths:";

/// Protobuf's text format has C's escapes, with bytes in octal.
std::string unquoted(std::string_view line) {
  std::string text;
  for (std::size_t next = line.find('"') + 1; next < line.size() && line[next] != '"'; ++next) {
    unsigned byte = static_cast<unsigned char>(line[next]);
    if (byte == '\\' && ++next < line.size()) {
      const std::string_view digits = line.substr(next, 3);
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), byte, 8);
      if (error == std::errc()) next += end - digits.begin() - 1;
      if (error != std::errc()) byte = static_cast<unsigned char>(line[next]);
    }
    text += static_cast<char>(byte);
  }
  return text;
}

std::string line_of(std::string_view key, std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte >= ' ' && byte <= '~' && letter != '"' && letter != '\\';
    text += is_plain ? std::string(1, letter) : fmt::format("\\{:03o}", byte);
  }
  return fmt::format("{} \"{}\"\n", key, text);
}

/// The values of `key`. The file may be absent.
std::vector<std::string> read_names(const std::filesystem::path& path, std::string_view key) {
  constexpr std::int64_t kLongest = 1 << 20;
  std::vector<std::string> names;
  if (!is_present(path) || is_folder(path)) return names;
  for (const std::string& line : split(InputFile(path).head(kLongest), '\n')) {
    if (line.starts_with(key)) names.push_back(unquoted(line));
  }
  return names;
}

}  // namespace

std::optional<std::filesystem::path> latest_tf_checkpoint(const std::filesystem::path& folder) {
  const std::vector<std::string> names = read_names(folder / kTfCheckpointState, kLatestKey);
  return names.empty() ? std::nullopt : std::optional<std::filesystem::path>(names.back());
}

void make_latest_tf_checkpoint(const std::filesystem::path& prefix) {
  const std::filesystem::path path = prefix.parent_path() / kTfCheckpointState;
  if (is_present(path) && read_names(path, kLatestKey).empty()) return;  // It is something else.
  const std::string own = prefix.filename().string();
  std::string text = line_of(kLatestKey, own);
  for (const std::string& name : read_names(path, kListKey))
    text += name == own ? "" : line_of(kListKey, name);
  write_file(path, text + line_of(kListKey, own));
}

}  // namespace covey::formats
