#include "config/train.h"

#include <algorithm>
#include <cerrno>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "config/recipe.h"
#include "data/tables/cell_text.h"
#include "sweep/display.h"
#include "sweep/winning_trials.h"

namespace covey::cli {
namespace {

config::ConfigText config_of(const Arguments& arguments) {
  const std::filesystem::path path = arguments.config;
  const std::string ending =
      data::folded((path.extension() == ".gz" ? path.stem() : path).extension().string());
  if (arguments.target.empty()) {
    if (ending == ".csv" || ending == ".tsv" || ending == ".parquet" || ending == ".ods" ||
        ending.starts_with(".xls"))
      fail<ArgumentError>("{}: a table needs --target, the column to predict", arguments.config);
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
      fail<ArgumentError>(
          "{}: this is a folder, not a config; to train on its pictures or texts, name it as "
          "data.train in a config, such as Covey's examples/photos/fine_tune.toml",
          arguments.config);
    return config::config_in_file(path, arguments.set, arguments.read_columns);
  }
  if (ending == ".toml")
    fail<ArgumentError>("--target is for a table; for a config, use --set data.target=COLUMN");
  return config::config_for_table(path, arguments.target,
                                  {.set = arguments.set, .read_columns = arguments.read_columns});
}

Results train_with_display(const Arguments& arguments) {
  const bool speaks = arguments.communicator->is_root();
  ProgressDisplay display(speaks && !arguments.quiet);
  const std::stop_source stop;
  const auto on_progress = [&, source = stop](const Progress& progress) mutable {
    if (was_interrupted()) source.request_stop();
    display.show(progress);
  };
  const auto on_warning = [&](const std::string& warning) {
    if (speaks) display.say("covey: " + warning);
  };
  return covey::train(config_of(arguments), arguments.out,
                      {.resume = arguments.resume,
                       .workers = arguments.workers,
                       .stop = stop.get_token(),
                       .on_progress = on_progress,
                       .on_result = [&](const TrialResult& result) { display.show(result); },
                       .on_note = [&](const std::string& note) { display.show(note); },
                       .on_warning = on_warning,
                       .device = arguments.open_device()},
                      *arguments.communicator);
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string resume_command(const Arguments& arguments) {
  // As it was called, unless that was through Python.
  const bool is_own = std::string_view(program_invocation_short_name).starts_with("covey");
  std::string line = shell_word(is_own ? program_invocation_name : "covey");
  if (const std::size_t ranks = arguments.communicator->size(); ranks > 1)
    line = fmt::format("mpirun -n {} {}", ranks, line);
  for (const std::string& word : arguments.words) line += " " + shell_word(word);
  return arguments.resume ? line : line + " --resume";
}

void print_winner(const Results& results, const Arguments& arguments) {
  if (results.outcome().wants_refit) {
    if (!refits_are_done(results.outcome())) return;
    return print_result(
        fmt::format("The winner is refitted, and this uses it:\n  covey predict {} DATA\n",
                    shell_word(arguments.out)));
  }
  if (!results.mix_scores().empty()) {
    return print_result(
        fmt::format("The winner is that mix. {} shows how it does, and this uses it:\n  covey "
                    "predict {} DATA\n",
                    (std::filesystem::path(arguments.out) / "report.html").string(),
                    shell_word(arguments.out)));
  }
  const Group& winner = results.groups().front();
  const auto path = std::filesystem::path(arguments.out) / "trials" / ids_of(winner);
  const bool is_open = !results.timed_out() &&
                       std::ranges::count(results, Status::unfinished, &TrialResult::status) > 0;
  print_result(fmt::format("{} is {}{}.\n",
                           is_open ? "Of those that are done, the best" : "The winner",
                           winner.trials.size() > 1 ? "the average of " : "", path.string()));
}

bool failed_on_input(const TrialResult& result) {
  if (!result.exception) return false;
  try {
    std::rethrow_exception(result.exception);
  } catch (const DataError&) {
    return true;
  } catch (const FileError&) {
    return true;
  } catch (const DeviceError&) {
    return true;
  } catch (const MemoryLimitError&) {
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

int train(const Arguments& arguments) {
  catch_signals();
  const Results results = train_with_display(arguments);
  if (!arguments.communicator->is_root()) return kDone;
  print_result(to_string(results));
  if (results.has_winner()) print_winner(results, arguments);
  if (std::ranges::count(results.refits(), Status::failed, &TrialResult::status) > 0)
    return kFailed;
  const bool is_refitting =
      std::ranges::count(results.refits(), Status::unfinished, &TrialResult::status) > 0;
  if (is_refitting || std::ranges::count(results, Status::unfinished, &TrialResult::status) > 0) {
    const bool timed_out = results.timed_out() && !is_refitting;
    print_message(
        fmt::format("covey: {}, and every trial is saved; to go on, run{}:\n  {}\n",
                    timed_out ? "the time limit is reached" : "interrupted",
                    arguments.communicator->size() > 1 ? ", with your options for mpirun" : "",
                    resume_command(arguments)));
    if (!timed_out) return kInterrupted;
    return results.has_winner() ? kDone : kFailed;
  }
  if (results.has_winner()) return kDone;
  print_message(results.groups().size() < results.size()
                    ? "covey: every setting has a trial that failed\n"
                    : "covey: every trial failed\n");
  return std::ranges::all_of(results, failed_on_input) ? kBadInput : kFailed;
}

}  // namespace covey::cli
