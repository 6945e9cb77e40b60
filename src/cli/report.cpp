#include "base/fail.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "covey/train.h"

namespace covey::cli {

int report(const Arguments& arguments) {
  print_result(fmt::format("Wrote {}.\n", covey::report(arguments.path).string()));
  return kDone;
}

}  // namespace covey::cli
