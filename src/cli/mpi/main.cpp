// covey-mpi: the command, with the trials of `train` and their shards spread over the ranks of an
// MPI job.

#include <mpi.h>

#include <algorithm>

#include "cli/command_line.h"
#include "cli/terminal.h"
#include "sweep/communicator.h"

namespace covey::cli {
namespace {

/// How the job ends: as the first rank that failed by itself did, or else as the root.
Ending run_on_ranks(const ProcessGroup& group, const std::vector<std::string>& words) {
  Channel endings(group.wire(), group.wire()->reserve_channels(1), 0, group.size(), false);
  Communicator communicator(group, false);
  const bool is_shared = !words.empty() && words[0] == "train" &&
                         std::ranges::count(words, "--help") + std::ranges::count(words, "-h") == 0;
  Ending own = is_shared || communicator.is_root() ? attempt(words, communicator) : Ending();
  communicator.channel().leave();
  const bool is_first_hand = !own.message.empty() && !communicator.channel().was_left();
  for (const std::string& each :
       endings.exchange(is_first_hand ? std::to_string(own.status) + " " + own.message : "")) {
    if (!each.empty()) return {std::stoi(each), each.substr(each.find(' ') + 1)};
  }
  return own;
}

/// Only the root speaks, and has a status: or mpirun might end it before it has spoken.
int run_in_job(const std::vector<std::string>& words) {
  try {
    const ProcessGroup group("mpi");
    const Ending ending = run_on_ranks(group, words);
    if (group.rank() == 0) print_message(ending.message);
    return group.rank() == 0 ? ending.status : 0;
  } catch (const std::exception& error) {
    print_message(std::string("covey: ") + error.what() + "\n");
    return 1;
  }
}

}  // namespace
}  // namespace covey::cli

int main(int count, char** words) {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const int status = covey::cli::run_in_job({words + 1, words + count});
  MPI_Finalize();
  return status;
}
