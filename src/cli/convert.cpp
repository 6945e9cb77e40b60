#include "base/fail.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/model_data.h"
#include "cli/terminal.h"
#include "covey/onnx.h"
#include "covey/train.h"
#include "formats/weight_files.h"

namespace covey::cli {
namespace {

formats::WeightFile read_input(const Arguments& arguments) {
  if (holds_model_or_run(arguments.path)) {
    const Model model = load(arguments.path);
    return {.tensors = arguments.by_position ? model.weights_by_position() : model.weights()};
  }
  formats::WeightFile file = formats::read_weight_file(arguments.path);
  if (arguments.by_position && !formats::are_positional(file.tensors)) {
    fail<ArgumentError>("--by-position needs a model's folder, since {} gives its tensors no order",
                        arguments.path);
  }
  return file;
}

int export_model(const Arguments& arguments) {
  if (!holds_model_or_run(arguments.path)) {
    fail<ArgumentError>(
        "{}: only a model or a run folder can be written as ONNX, since weights alone "
        "say nothing of the network",
        arguments.path);
  }
  if (arguments.by_position) fail<ArgumentError>("--by-position is for weights, not for ONNX");
  models::write_onnx(arguments.out, load(arguments.path), {.on_warning = print_warning});
  print_message(fmt::format("Wrote {}.\n", arguments.out));
  return kDone;
}

}  // namespace

int convert(const Arguments& arguments) {
  if (std::error_code ignored; std::filesystem::equivalent(arguments.path, arguments.out, ignored))
    fail<ArgumentError>("{}: that is the input; choose another name", arguments.out);
  if (std::filesystem::path(arguments.out).extension() == ".onnx") return export_model(arguments);
  const formats::WeightFile file = read_input(arguments);
  formats::write_weight_file(arguments.out, file);
  print_message(fmt::format("Wrote {} to {}.\n", count_of(std::ssize(file.tensors), "tensor"),
                            arguments.out));
  return kDone;
}

}  // namespace covey::cli
