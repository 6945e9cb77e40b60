#include "covey/train.h"

#include <algorithm>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "sweep/display.h"

namespace covey::cli {
namespace {

Results train_with_display(const Arguments& arguments) {
  ProgressDisplay display;
  const std::stop_source stop;
  const auto on_progress = [&, source = stop](const Progress& progress) mutable {
    if (was_interrupted()) source.request_stop();
    display.show(progress);
  };
  return covey::train(arguments.config, arguments.out,
                      {.set = arguments.set,
                       .workers = arguments.workers,
                       .stop = stop.get_token(),
                       .on_progress = on_progress,
                       .on_result = [&](const TrialResult& result) { display.show(result); },
                       .on_note = [](const std::string& note) { print_message(note + "\n"); }});
}

bool failed_on_data(const TrialResult& result) {
  try {
    std::rethrow_exception(result.exception);
  } catch (const DataError&) {
    return true;
  } catch (const FileError&) {
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

int train(const Arguments& arguments) {
  catch_signals();
  const Results results = train_with_display(arguments);
  const auto count = [&](Status status) {
    return std::ranges::count(results, status, &TrialResult::status);
  };
  print_result(to_string(results));
  if (count(Status::done) > 0) {
    const auto winner =
        std::filesystem::path(arguments.out) / "trials" / trial_id(results.best().index);
    print_result(fmt::format("The winner is {}.\n", winner.string()));
  }
  if (count(Status::unfinished) > 0) {
    print_message("covey: interrupted; each trial's best epoch so far is saved\n");
    return kInterrupted;
  }
  if (count(Status::done) > 0) return kDone;
  print_message("covey: every trial failed\n");
  return std::ranges::all_of(results, failed_on_data) ? kBadInput : kFailed;
}

}  // namespace covey::cli
