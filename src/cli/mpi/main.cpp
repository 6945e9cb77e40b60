// covey-mpi: the command, with the trials of `train` spread over the ranks of an MPI job.

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <optional>
#include <thread>

#include "base/affinity.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/quota.h"
#include "cli/command_line.h"
#include "cli/terminal.h"

namespace covey::cli {
namespace {

/// Each message starts with one of these. Once a rank has left, nobody sends again.
constexpr char kStays = 's';
constexpr char kLeaves = 'l';

/// MPI's own wait would spin on a core that the workers need.
void sleep_until_done(MPI_Request request) {
  for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), is_done == 0;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

int count_ranks(MPI_Comm group) {
  int count = 0;
  MPI_Comm_size(group, &count);
  return count;
}

/// Each of a rank's cores counts for less the more ranks may run on it, and all share a quota.
int share_of_cores(MPI_Comm machine) {
  const std::vector<int> own = allowed_cores();
  int highest = own.back();
  MPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_INT, MPI_MAX, machine);
  std::vector<int> users(highest + 1);
  for (const int core : own) users[core] = 1;
  MPI_Allreduce(MPI_IN_PLACE, users.data(), highest + 1, MPI_INT, MPI_SUM, machine);
  double share = 0;
  for (const int core : own) share += 1.0 / users[core];
  if (const std::optional<double> quota = read_cgroup_limits().cores)
    share = std::min(share, *quota / count_ranks(machine));
  return std::max(1, static_cast<int>(std::ceil(share - 1e-6)));
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    ranks_on_machine_ = count_ranks(machine);
    MPI_Comm_rank(machine, &rank_on_machine_);
    usual_workers_ = share_of_cores(machine);
    MPI_Comm_free(&machine);
  }

  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override { MPI_Finalize(); }

  std::size_t rank() const override { return rank_; }
  std::size_t size() const override { return count_ranks(MPI_COMM_WORLD); }

  std::size_t rank_on_machine() const override { return rank_on_machine_; }

  std::size_t ranks_on_machine() const override { return ranks_on_machine_; }
  int usual_workers() const override { return usual_workers_; }

  std::vector<std::string> exchange(const std::string& message) override {
    std::vector<std::string> messages = gather(kStays + message);
    if (ending_) fail<StoppedError>("another rank has left");
    for (std::string& each : messages) each.erase(0, 1);
    return messages;
  }

  /// How the job ends: as the first rank that left with an error did, or else as the root.
  Ending leave(const Ending& own) {
    if (!ending_) gather(fmt::format("{}{} {}", kLeaves, own.status, own.message));
    return *ending_;
  }

 private:
  std::vector<std::string> gather(const std::string& own) {
    const int length = static_cast<int>(own.size());
    std::vector<int> lengths(size());
    std::vector<int> starts(size());
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
    sleep_until_done(request);
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string all(starts.back() + lengths.back(), '\0');
    MPI_Allgatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                   MPI_CHAR, MPI_COMM_WORLD);

    std::vector<std::string> messages;
    for (std::size_t each = 0; each < size(); ++each) {
      const std::string& message = messages.emplace_back(all.substr(starts[each], lengths[each]));
      if (message[0] != kLeaves) continue;
      const Ending ending{std::stoi(message.substr(1)), message.substr(message.find(' ') + 1)};
      if (!ending_ || (ending_->message.empty() && !ending.message.empty())) ending_ = ending;
    }
    return messages;
  }

  int rank_ = 0;
  int rank_on_machine_ = 0;
  int usual_workers_ = 0;
  int ranks_on_machine_ = 1;
  std::optional<Ending> ending_;
};

int run_on_ranks(const std::vector<std::string>& words) {
  MpiCommunicator communicator;
  const bool is_shared = !words.empty() && words[0] == "train" &&
                         std::ranges::count(words, "--help") + std::ranges::count(words, "-h") == 0;
  const Ending ending = communicator.leave(
      is_shared || communicator.is_root() ? attempt(words, communicator) : Ending());
  if (!communicator.is_root()) return 0;  // Or mpirun might end the root before it has spoken.
  print_message(ending.message);
  return ending.status;
}

}  // namespace
}  // namespace covey::cli

int main(int count, char** words) { return covey::cli::run_on_ranks({words + 1, words + count}); }
