#pragma once

#include <string>

#include "formats/json.h"
#include "support/samples.h"

namespace covey::test {

/// A folder with "data.npz" and the four-trial "sweep.toml", in which the real command is run.
class CommandTest : public testing::Test {
 protected:
  struct Outcome {
    int status;
    std::string out;
    std::string err;
  };

  CommandTest();

  /// Runs a line of shell in which `covey` is the command.
  Outcome shell(const std::string& line) const;

  /// Runs `covey ARGUMENTS`, which must succeed, and returns its standard output.
  std::string covey(const std::string& arguments) const;

  /// Replaces the first `from` in "sweep.toml".
  void edit_config(const std::string& from, const std::string& to) const;

  std::string text_of(const std::string& name) const;
  formats::Json json_of(const std::string& name) const {
    return formats::Json::parse(text_of(name));
  }

  Folder folder;
};

}  // namespace covey::test
