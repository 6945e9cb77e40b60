#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "covey/version.h"
#include "sweep/options.h"

namespace covey::cli {
namespace {

using Commands = std::map<std::string, int (*)(const Arguments&)>;

constexpr const char* kDataHelp =
    "A table, a text, a picture, a folder of either, a list of pictures, LMDB, TFRecord, IDX, npz "
    "or npy";

void add_workers(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--workers", arguments.workers,
                  "How many cores to use (default: all); never changes a result")
      ->option_text("N")
      ->check(CLI::Range(1, 4096));
}

void add_device(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--device", arguments.device, "Where to compute (default: cpu, or the config's)")
      ->option_text("cpu|cuda|cuda:N");
}

void add_set(CLI::App& command, Arguments& arguments, const std::string& description) {
  command.add_option("--set", arguments.set, description + "; may be repeated")
      ->option_text("KEY=VALUE")
      ->allow_extra_args(false)
      ->expected(1)
      ->take_all();
}

CLI::App& add_model_command(CLI::App& app, const std::string& name, const std::string& description,
                            Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("MODEL", arguments.model, "A trial's folder, or a run folder for its winner")
      ->required();
  command.add_option("DATA", arguments.data, kDataHelp)->required();
  command.add_option("--ensemble", arguments.ensemble, "Average the run's K best trials")
      ->option_text("K")
      ->check(CLI::Range(1, static_cast<int>(kMostTrials)));
  command
      .add_option(
          "--batch-size", arguments.batch_size,
          "How many samples to compute at a time (default: as many as fit training's memory)")
      ->option_text("N")
      ->check(CLI::Range(1, 1 << 30));
  add_set(command, arguments, "Say how to read the data, as in data.on_error=skip");
  add_workers(command, arguments);
  add_device(command, arguments);
  command.add_option("--precision", arguments.precision, "What to multiply in (default: f32)")
      ->option_text("f32|bf16");
  return command;
}

Commands declare(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", fmt::format("covey {}", version()));
  app.require_subcommand(1);

  CLI::App& training = *app.add_subcommand(
      "train", "Train the trials of a config all at once, or a model of a table");
  training.add_option("CONFIG", arguments.config, "A TOML file; or with --target, a table")
      ->required();
  training
      .add_option("--target", arguments.target, "The table's column to predict; may be repeated")
      ->option_text("COLUMN")
      ->allow_extra_args(false)
      ->expected(1)
      ->take_all();
  training.add_option("--out", arguments.out, "The folder for the run")
      ->option_text("DIR REQUIRED")
      ->required();
  add_workers(training, arguments);
  add_device(training, arguments);
  add_set(training, arguments, "Change a key of the config");
  training.add_flag("--resume", arguments.resume, "Go on with the run in DIR, if there is one");
  training.add_flag("--quiet", arguments.quiet, "Show no progress and no notes, only warnings");

  add_model_command(app, "evaluate", "Score a model on a data set", arguments)
      .add_flag("--json", arguments.json, "Print JSON");
  add_model_command(app, "predict", "Give class probabilities or values for each sample", arguments)
      .add_option("--out", arguments.out, "Where to write them (default: CSV on standard output)")
      ->option_text("FILE.csv|FILE.npy");

  CLI::App& explaining = add_model_command(
      app, "explain", "Say how much a model relies on each column of a table", arguments);
  explaining.add_flag("--json", arguments.json, "Print JSON");
  explaining
      .add_option("--metric", arguments.explaining.metric,
                  "The score to go by (default: rmse, or else loss)")
      ->option_text("NAME");
  explaining
      .add_option("--rows", arguments.explaining.rows,
                  "Use at most this many rows (default: 10000)")
      ->option_text("N");

  CLI::App& inspecting =
      *app.add_subcommand("inspect", "Describe a data set, weights, a model or a config");
  inspecting.add_option("PATH", arguments.path, "A file or a folder")->required();
  inspecting.add_flag("--json", arguments.json, "Print JSON");
  inspecting.add_option("--preview", arguments.preview, "Write a sheet of augmented samples")
      ->option_text("FILE.png");
  add_set(inspecting, arguments, "Change a key of the config, or say how to read the data");

  CLI::App& packing = *app.add_subcommand("pack", "Convert a data set to LMDB, TFRecord or npz");
  packing.add_option("DATA", arguments.data, kDataHelp)->required();
  packing.add_option("OUT", arguments.out, "A name that ends in .lmdb, .tfrecord or .npz")
      ->required();
  add_workers(packing, arguments);
  add_set(packing, arguments, "Say how to read the data, as in data.image_size=[64,64]");

  CLI::App& converting =
      *app.add_subcommand("convert", "Write weights in another format, or a model as ONNX");
  converting
      .add_option("IN", arguments.path, "A model, safetensors, npz or a TensorFlow checkpoint")
      ->required();
  converting
      .add_option("OUT", arguments.out,
                  "A name that ends in .safetensors, .npz, .ckpt or .onnx, or a folder for a model")
      ->required();
  converting.add_flag("--by-position", arguments.by_position,
                      "Name a model's weights arr_0, arr_1 and so on, in TensorLayer's order");
  CLI::Option* group =
      converting.add_option("--group", arguments.group, "Take the model of one value of data.per")
          ->type_name("NAME");
  converting.add_flag("--common", arguments.common, "Take the common model instead")
      ->excludes(group);
  converting
      .add_option("--replace-with", arguments.replacement,
                  "Keep all groups, and have this model predict that one")
      ->type_name("MODEL")
      ->needs(group);
  CLI::Option* merge =
      converting.add_flag("--merge", arguments.merge, "Add the adapters into the weights");
  converting
      .add_flag("--peft", arguments.peft, "Write the adapters into the folder OUT, as PEFT does")
      ->excludes(merge);

  CLI::App& reporting = *app.add_subcommand(
      "report", "Write DIR/report.html, as the run stands; or a page that compares several runs");
  reporting.add_option("DIR", arguments.folders, "One run folder or more")->required();
  reporting
      .add_option("--out", arguments.out,
                  "The page to write (default for several runs: comparison.html)")
      ->option_text("FILE.html");
  app.add_subcommand("devices", "List the devices, and say why CUDA cannot be used if it cannot")
      ->add_flag("--json", arguments.json, "Print JSON");
  return {{"train", train},       {"report", report},   {"convert", convert},
          {"evaluate", evaluate}, {"predict", predict}, {"inspect", inspect},
          {"pack", pack},         {"devices", devices}, {"explain", explain}};
}

/// CLI11 would report what is then missing, not what was misspelt.
void check_spelling(CLI::App& app, const Commands& commands,
                    const std::vector<std::string>& words) {
  if (words[0].starts_with('-')) return;
  if (!commands.contains(words[0])) {
    fail<ArgumentError>("unknown command \"{}\"; {}", words[0],
                        suggest(words[0], keys_of(commands)));
  }
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_subcommand(words[0])->get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& word : words) {
    if (word == "--") break;
    const std::string flag = word.substr(0, word.find('='));
    if (flag.starts_with("--") && std::ranges::find(flags, flag) == flags.end()) {
      fail<ArgumentError>("unknown option \"{}\" of {}; {}", flag, words[0], suggest(flag, flags));
    }
  }
}

int parse_and_run(std::vector<std::string> words, Communicator& communicator,
                  const data::ReadColumns& read_columns) {
  CLI::App app("Covey trains many neural networks at once.", "covey");
  Arguments arguments{words, &communicator, read_columns};
  const Commands commands = declare(app, arguments);
  if (words.empty()) {
    print_message(app.help());
    return kBadInput;
  }
  check_spelling(app, commands, words);
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fail<ArgumentError>("{}; see --help", error.what());
  }
  return commands.at(app.get_subcommands().front()->get_name())(arguments);
}

Ending ended_by_error(int status) {
  return {status, fmt::format("covey: {}\n", message_of(std::current_exception()))};
}

}  // namespace

Ending attempt(std::vector<std::string> arguments, Communicator& communicator,
               const data::ReadColumns& read_columns) {
  try {
    return {parse_and_run(std::move(arguments), communicator, read_columns)};
  } catch (const WriteError&) {
    return ended_by_error(kFailed);
  } catch (const StoppedError&) {
    return ended_by_error(kInterrupted);
  } catch (const Error&) {
    return ended_by_error(kBadInput);
  } catch (const std::exception&) {
    return ended_by_error(kFailed);
  }
}

int run(std::vector<std::string> arguments, const data::ReadColumns& read_columns) {
  Communicator alone;
  const Ending ending = attempt(std::move(arguments), alone, read_columns);
  print_message(ending.message);
  return ending.status;
}

}  // namespace covey::cli
