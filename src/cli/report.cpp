#include "base/fail.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "covey/train.h"

namespace covey::cli {

int report(const Arguments& arguments) {
  const std::vector<std::filesystem::path> folders(arguments.folders.begin(),
                                                   arguments.folders.end());
  const std::filesystem::path page =
      folders.size() == 1 && arguments.out.empty()
          ? covey::report(folders[0])
          : covey::report(folders, arguments.out.empty() ? "comparison.html" : arguments.out);
  print_result(fmt::format("Wrote {}.\n", page.string()));
  return kDone;
}

}  // namespace covey::cli
