#include "formats/hub.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"

namespace covey::formats {
namespace {

/// As Python's `os.path.expandvars`, which leaves "$NAME" and "${NAME}" alone if that is not set.
std::string with_variables_expanded(std::string text) {
  const auto is_in_name = [](unsigned char mark) { return std::isalnum(mark) != 0 || mark == '_'; };
  for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    const bool has_braces = text[at + 1] == '{';
    const auto first = text.begin() + static_cast<std::ptrdiff_t>(at) + (has_braces ? 2 : 1);
    const std::string name(first, std::find_if_not(first, text.end(), is_in_name));
    const std::size_t length = name.size() + (has_braces ? 3 : 1);
    const char* value = secure_getenv(name.c_str());
    const bool is_set = value != nullptr && (!has_braces || text[at + length - 1] == '}');
    if (is_set) text.replace(at, length, value);
    at += is_set ? std::string_view(value).size() : 1;
  }
  return text;
}

/// As `huggingface_hub` finds it.
std::filesystem::path cache_folder() {
  constexpr std::array<std::pair<const char*, const char*>, 5> kVariables = {
      {{"HF_HUB_CACHE", ""},
       {"HUGGINGFACE_HUB_CACHE", ""},
       {"HF_HOME", "hub"},
       {"XDG_CACHE_HOME", "huggingface/hub"},
       {"HOME", ".cache/huggingface/hub"}}};
  const char* home = secure_getenv("HOME");
  for (const auto& [variable, within] : kVariables) {
    const char* value = secure_getenv(variable);
    std::string folder = value != nullptr ? value : "";
    if ((folder == "~" || folder.starts_with("~/")) && home != nullptr) folder.replace(0, 1, home);
    if (!folder.empty()) return std::filesystem::path(with_variables_expanded(folder)) / within;
  }
  return ".cache/huggingface/hub";
}

std::optional<std::filesystem::path> find_snapshot(const std::string& name) {
  const std::filesystem::path folder = cache_folder() / ("models--" + join(split(name, '/'), "--"));
  if (!is_present(folder / "refs/main")) return std::nullopt;
  return folder / "snapshots" / split(read_file(folder / "refs/main"), '\n').front();
}

}  // namespace

bool is_hub_name(const std::filesystem::path& source) {
  constexpr auto kEndings =
      std::array{".safetensors", ".npz", ".ckpt", ".pt", ".pth", ".bin", ".h5"};
  const auto is_word = [](const std::string& part) {
    return !part.empty() && part[0] != '.' && std::ranges::all_of(part, [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
    });
  };
  const std::vector<std::string> parts = split(source.string(), '/');
  return parts.size() == 2 && std::ranges::all_of(parts, is_word) &&
         std::ranges::count(kEndings, source.extension().string()) == 0;
}

std::filesystem::path find_on_hub(const std::string& name, const HubRequest& request,
                                  const std::function<void(const std::string&)>& download) {
  std::optional<std::filesystem::path> folder = find_snapshot(name);
  const auto is_whole = [&] { return folder && request.is_whole(*folder); };
  if (download &&
      (!is_whole() || (request.may_lack_more != nullptr && request.may_lack_more(*folder)))) {
    download(name);
    folder = find_snapshot(name);
  }
  if (is_whole()) return *folder;
  fail<MissingFileError>(
      "{0} is {1} the Hugging Face cache, {2}; to get it, run\n"
      "  pip install huggingface_hub && hf download {0} {3}",
      name, folder ? "only in part in" : "neither a file nor in", cache_folder().string(),
      request.files);
}

}  // namespace covey::formats
