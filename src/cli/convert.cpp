#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/model_data.h"
#include "cli/terminal.h"
#include "covey/onnx.h"
#include "covey/train.h"
#include "formats/weight_files.h"
#include "models/model_state.h"
#include "models/ready/sources.h"

namespace covey::cli {
namespace {

/// `model`, or what --group or --common picks of it.
Model picked_group(const Model& model, const Arguments& arguments) {
  if (arguments.common) return model.common();
  if (!arguments.group) return model;
  if (arguments.replacement.empty()) return model.for_group(*arguments.group);
  Model changed = model.with_group(*arguments.group, load(arguments.replacement));
  if (changed.groups().size() > model.groups().size())
    print_warning(
        fmt::format("the model had no group {}, so that is added", in_quotes(*arguments.group)));
  return changed;
}

Model picked_model(const Arguments& arguments) {
  Model model = picked_group(load(arguments.path), arguments);
  if (!arguments.merge) return model;
  if (model.state().graph().provenance.adapters.empty())
    fail<ArgumentError>("{}: has no adapters to merge", arguments.path);
  return model.merge_adapters();
}

bool names_model(const std::filesystem::path& path) {
  return holds_model_or_run(path) || models::names_pretrained_network(path);
}

int save_model(const Arguments& arguments) {
  if (holds_model_or_run(arguments.out) || models::holds_transformer(arguments.out))
    fail<ArgumentError>("{}: already holds a model or a run; choose another folder", arguments.out);
  if (arguments.peft) {
    models::write_peft(arguments.out, picked_model(arguments), {print_warning});
  } else {
    picked_model(arguments).save(arguments.out);
  }
  print_message(fmt::format("Wrote {}.\n", arguments.out));
  return kDone;
}

formats::WeightFile read_input(const Arguments& arguments) {
  if (names_model(arguments.path)) {
    const Model model = picked_model(arguments);
    model.state().refuse_groups("a file of weights holds one set");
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
  if (!names_model(arguments.path)) {
    fail<ArgumentError>(
        "{}: only a model or a run folder can be written as ONNX, since weights alone "
        "say nothing of the network",
        arguments.path);
  }
  if (arguments.by_position) fail<ArgumentError>("--by-position is for weights, not for ONNX");
  models::write_onnx(arguments.out, picked_model(arguments), {.on_warning = print_warning});
  print_message(fmt::format("Wrote {}.\n", arguments.out));
  return kDone;
}

}  // namespace

int convert(const Arguments& arguments) {
  if (std::error_code ignored; std::filesystem::equivalent(arguments.path, arguments.out, ignored))
    fail<ArgumentError>("{}: that is the input; choose another name", arguments.out);
  const std::filesystem::path extension = std::filesystem::path(arguments.out).extension();
  const bool is_model = names_model(arguments.path);
  const bool has_flag = arguments.group || arguments.common || arguments.merge || arguments.peft;
  if (has_flag && !is_model) {
    fail<ArgumentError>("{}: only a model or a run folder has {}", arguments.path,
                        arguments.merge || arguments.peft ? "adapters" : "groups");
  }
  const bool is_file =
      std::ranges::count(std::array{".onnx", ".safetensors", ".npz", ".ckpt"}, extension) > 0;
  if (arguments.peft && is_file) fail<ArgumentError>("{}: --peft writes a folder", arguments.out);
  if (is_model && !is_file && (has_flag || extension.empty())) return save_model(arguments);
  if (extension == ".onnx") return export_model(arguments);
  const formats::WeightFile file = read_input(arguments);
  formats::write_weight_file(arguments.out, file);
  print_message(fmt::format("Wrote {} to {}.\n", count_of(std::ssize(file.tensors), "tensor"),
                            arguments.out));
  return kDone;
}

}  // namespace covey::cli
