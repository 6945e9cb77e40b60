// A service that trains a model for each customer while it answers their requests. A customer is
// served a common model at first, then snapshots of their own, and in the end its best epoch.

#include <covey/covey.h>

#include <atomic>
#include <chrono>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

using namespace covey;

namespace {

constexpr int kCustomers = 4;
constexpr std::int64_t kSamplesEach = 10'000;

Value mlp(const Scope& scope, Value x) {
  x = nn::dense(scope / "hidden", flatten(x), {.units = 128, .activation = Activation::relu});
  return nn::dense(scope / "out", nn::dropout(scope / "drop", x, {.rate = 0.2}), {.units = 10});
}

/// A model never changes, so the lock is held only to copy a handle, never during a prediction.
class Registry {
 public:
  void publish(int customer, const Model& model) {
    const std::scoped_lock lock(mutex_);
    models_.insert_or_assign(customer, model);
  }

  Model find(int customer) const {
    const std::scoped_lock lock(mutex_);
    return models_.at(customer);
  }

 private:
  mutable std::mutex mutex_;
  std::map<int, Model> models_;
};

}  // namespace

int main() {
  const std::string folder = "/usr/share/datasets/fashion-mnist/";
  const data::Source images = data::open(folder + "train-images-idx3-ubyte.gz");
  const data::Source test = data::open(folder + "t10k-images-idx3-ubyte.gz");
  const auto part = [&](int number) {
    return data::from_arrays(images.read(number * kSamplesEach, kSamplesEach));
  };

  const Pool pool;
  const Model common = start(pool, {.model = mlp}, part(kCustomers)).wait().model();
  Registry registry;
  for (int customer = 0; customer < kCustomers; ++customer) registry.publish(customer, common);

  std::atomic<int> answers = 0;
  const std::jthread requests([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++answers) {
      registry.find(answers % kCustomers)
          .predict(test.read(answers % test.size(), 1), {.pool = pool});
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });

  // A customer signs up every tenth of a second.
  std::map<int, Job> jobs;
  for (int next = 0; next < kCustomers || !jobs.empty(); ++next) {
    if (next < kCustomers) {
      jobs.emplace(next, start(pool, {.model = mlp, .epochs = 10, .start_from = common}, part(next),
                               {.validation = 0.1}));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::erase_if(jobs, [&](const auto& entry) {
      const auto& [customer, job] = entry;
      const bool has_ended = job.has_ended();
      registry.publish(customer, job.snapshot());
      if (has_ended)
        std::cout << "customer " << customer << " is done, " << answers << " answers in\n";
      return has_ended;
    });
  }

  std::cout << "common model's accuracy: " << common.evaluate(test).at("accuracy") << '\n'
            << "first customer's accuracy: " << registry.find(0).evaluate(test).at("accuracy")
            << '\n';
}
