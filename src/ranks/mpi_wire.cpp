// MPI is opened with dlopen, so that one build serves machines with and without it. Open MPI's
// handles are pointers to its symbols. Those of MPICH, and of the libraries that keep to its ABI,
// are fixed numbers.

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "base/fail.h"
#include "ranks/wire.h"

namespace covey {
namespace {

constexpr int kThreadMultiple = 3;

/// The one that is loaded already, or else the one whose `mpirun` has started this process.
void* open_mpi_library() {
  std::vector<const char*> names = {"libmpi.so.40", "libmpich.so.12", "libmpi.so.12"};
  if (secure_getenv("PMI_SIZE") != nullptr && secure_getenv("OMPI_COMM_WORLD_SIZE") == nullptr)
    std::ranges::reverse(names);
  for (const int only_loaded : {RTLD_NOLOAD, 0}) {
    for (const char* name : names) {
      // Open MPI's plugins look for its symbols among the global ones.
      if (void* library = dlopen(name, RTLD_NOW | RTLD_GLOBAL | only_loaded)) return library;
    }
  }
  fail<ArgumentError>(
      "the target \"mpi\" needs Open MPI or MPICH, and neither libmpi.so.40 nor libmpi.so.12 is on "
      "the library path; on Debian or Ubuntu, install openmpi-bin");
}

template <class Handle>
class MpiWire final : public Wire, public std::enable_shared_from_this<MpiWire<Handle>> {
 public:
  MpiWire(void* library, std::optional<int> communicator) : library_(library) {
    start();
    Handle given{};
    if constexpr (std::is_pointer_v<Handle>) {
      byte_ = dlsym(library, "ompi_mpi_byte");
      given = communicator ? find<Handle(int)>("MPI_Comm_f2c")(*communicator)
                           : dlsym(library, "ompi_mpi_comm_world");
      if (given == nullptr) fail<ArgumentError>("that is no communicator of MPI's");
    } else {
      byte_ = 0x4c00010d;
      ignored_status_ = reinterpret_cast<void*>(1);  // NOLINT(performance-no-int-to-ptr)
      given = communicator.value_or(0x44000000);
    }
    call<Handle, Handle*>("MPI_Comm_dup", given, &communicator_);
    call<Handle, int*>("MPI_Comm_rank", communicator_, &rank_);
    call<Handle, int*>("MPI_Comm_size", communicator_, &size_);
    goodbyes_.resize(size_);
    for (int other = 0; other < size_; ++other) {
      if (other == rank_) continue;
      Goodbye& goodbye = goodbyes_[other];
      Payload payload{std::as_writable_bytes(std::span(goodbye.channels.get(), 1)),
                      goodbye.channels};
      goodbye.request = post(receive_, other, kTags, payload);
    }
  }

  // MPICH hands a message that nobody took to the next communicator in this one's place. So this
  // is not freed if a receive was withdrawn, and those that are still awaited keep it in use.
  ~MpiWire() override {
    if (has_ended()) return;
    const auto channels = std::make_shared<std::int64_t>(reserved_channels());
    for (int other = 0; other < size_; ++other) {
      if (Request own{{}, channels};
          other != rank_ && send_(channels.get(), sizeof(*channels), byte_, other, kTags,
                                  communicator_, &own.handle) == 0)
        given_up_.push_back(std::move(own));
      if (goodbyes_[other].request) given_up_.push_back(std::move(*goodbyes_[other].request));
    }
    drop_finished();
    for (Request& request : given_up_) {
      free_request_(&request.handle);
      // MPI may touch its bytes at any later time.
      std::ignore =
          std::make_unique<std::shared_ptr<const void>>(std::move(request.owner)).release();
    }
    if (!has_withdrawn_) free_communicator_(&communicator_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::unique_ptr<Transfer> send(int to, int tag, Payload payload) override {
    return std::make_unique<MpiTransfer>(this->shared_from_this(), post(send_, to, tag, payload),
                                         false);
  }

  std::unique_ptr<Transfer> receive(int from, int tag, Payload payload) override {
    return std::make_unique<MpiTransfer>(this->shared_from_this(),
                                         post(receive_, from, tag, payload), true);
  }

  bool has_ended_without(int rank, std::int64_t channel) override {
    const std::scoped_lock lock(mutex_);
    auto& [channels, request] = goodbyes_[rank];
    if (request && has_finished(*request)) request.reset();
    return !request && *channels <= channel;
  }

 private:
  using Post = int(void*, int, Handle, int, int, Handle, Handle*);

  struct Request {
    Handle handle;
    std::shared_ptr<const void> owner;
  };

  /// A rank's last message, which says how many channels it has reserved.
  struct Goodbye {
    std::shared_ptr<std::int64_t> channels = std::make_shared<std::int64_t>();
    std::optional<Request> request;
  };

  class MpiTransfer final : public Transfer {
   public:
    MpiTransfer(std::shared_ptr<MpiWire> wire, std::optional<Request> request, bool receives)
        : wire_(std::move(wire)), request_(std::move(request)), withdraws_(receives) {}
    MpiTransfer(const MpiTransfer&) = delete;
    MpiTransfer& operator=(const MpiTransfer&) = delete;

    ~MpiTransfer() override {
      if (!request_ || wire_->has_ended() || wire_->has_finished(*request_)) return;
      if (withdraws_) wire_->cancel_(&request_->handle);
      const std::scoped_lock lock(wire_->mutex_);
      wire_->has_withdrawn_ = wire_->has_withdrawn_ || withdraws_;
      wire_->given_up_.push_back(std::move(*request_));
      wire_->drop_finished();
    }

    bool is_done() override {
      if (request_ && wire_->has_finished(*request_)) request_.reset();
      return !request_;
    }

    void let_finish() override { withdraws_ = false; }

   private:
    std::shared_ptr<MpiWire> wire_;
    std::optional<Request> request_;
    bool withdraws_;
  };

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(library_, name);
    if (symbol == nullptr) fail<ArgumentError>("the MPI library lacks {}", name);
    return reinterpret_cast<Function*>(symbol);
  }

  template <class... Arguments>
  void call(const char* name, std::type_identity_t<Arguments>... arguments) const {
    if (const int code = find<int(Arguments...)>(name)(arguments...); code != 0)
      fail<Error>("{} has failed with the code {}", name, code);
  }

  void start() {
    if (has_ended()) fail<ArgumentError>("MPI has been finalised, and cannot start again");
    int has_started = 0;
    int level = 0;
    call<int*>("MPI_Initialized", &has_started);
    if (has_started == 0) {
      call<int*, char***, int, int*>("MPI_Init_thread", nullptr, nullptr, kThreadMultiple, &level);
      // After a failure it would wait for the other ranks, which mpirun ends otherwise.
      on_exit(
          [](int status, void* library) {
            int ended = 0;
            reinterpret_cast<int (*)(int*)>(dlsym(library, "MPI_Finalized"))(&ended);
            if (status == 0 && ended == 0)
              reinterpret_cast<int (*)()>(dlsym(library, "MPI_Finalize"))();
          },
          library_);
    }
    call<int*>("MPI_Query_thread", &level);
    if (level < kThreadMultiple)
      fail<ArgumentError>(
          "Covey calls MPI from several threads; start it with MPI_Init_thread and "
          "MPI_THREAD_MULTIPLE");
  }

  bool has_ended() const {
    int ended = 0;
    finalized_(&ended);
    return ended != 0;
  }

  /// Nothing once MPI has ended, which it may have before a session says goodbye.
  std::optional<Request> post(Post* function, int peer, int tag, Payload& payload) {
    if (has_ended()) return std::nullopt;
    Request request{{}, std::move(payload.owner)};
    if (const int code = function(payload.bytes.data(), static_cast<int>(payload.bytes.size()),
                                  byte_, peer, tag, communicator_, &request.handle);
        code != 0)
      fail<Error>("a message between this rank and rank {} has failed with MPI's code {}", peer,
                  code);
    return request;
  }

  bool has_finished(Request& request) const {
    int is_done = 0;
    test_(&request.handle, &is_done, ignored_status_);
    return is_done != 0;
  }

  void drop_finished() {
    std::erase_if(given_up_, [&](Request& request) { return has_finished(request); });
  }

  void* library_;
  Post* send_ = find<Post>("MPI_Isend");
  Post* receive_ = find<Post>("MPI_Irecv");
  int (*test_)(Handle*, int*, void*) = find<int(Handle*, int*, void*)>("MPI_Test");
  int (*cancel_)(Handle*) = find<int(Handle*)>("MPI_Cancel");
  int (*free_request_)(Handle*) = find<int(Handle*)>("MPI_Request_free");
  int (*free_communicator_)(Handle*) = find<int(Handle*)>("MPI_Comm_free");
  int (*finalized_)(int*) = find<int(int*)>("MPI_Finalized");
  Handle byte_{};
  void* ignored_status_ = nullptr;
  Handle communicator_{};
  int rank_ = 0;
  int size_ = 1;
  std::mutex mutex_;
  std::vector<Request> given_up_;
  std::vector<Goodbye> goodbyes_;
  bool has_withdrawn_ = false;
};

}  // namespace

std::shared_ptr<Wire> open_mpi_wire(std::optional<int> communicator) {
  void* library = open_mpi_library();
  if (dlsym(library, "ompi_mpi_comm_world") != nullptr)
    return std::make_shared<MpiWire<void*>>(library, communicator);
  return std::make_shared<MpiWire<int>>(library, communicator);
}

}  // namespace covey
