#include "config/paths.h"

#include "base/fail.h"
#include "base/file.h"

namespace covey::config {

void resolve_path(const std::filesystem::path& folder, Item& item) {
  const std::filesystem::path given = *item.as<std::string>();
  if (given.empty()) fail<ArgumentError>("{}: the path is empty", item.origin);
  // On the command line, a path that the shell completed is relative to the working folder.
  const bool from_here =
      item.origin.starts_with("--set") && !is_present(folder / given) && is_present(given);
  const std::filesystem::path whole = std::filesystem::absolute(from_here ? given : folder / given);
  // Links among the folders are followed, but not the file's own, whose name finds its labels.
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::canonical(whole.parent_path(), error);
  item.value = (error ? whole : parent / whole.filename()).string();
}

}  // namespace covey::config
