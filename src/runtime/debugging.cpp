#include "covey/debugging.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <thread>

#include "base/bounds.h"
#include "base/file.h"
#include "base/text_table.h"
#include "base/wording.h"
#include "formats/json.h"
#include "graph/ops/custom.h"
#include "runtime/session_state.h"

namespace covey {

Value watch(const Value& x, std::function<void(const Tensor&)> function) {
  using Tensors = std::vector<Tensor>;
  return CustomOp({.name = std::string(kWatchName),
                   .forward =
                       [look = std::move(function)](const Tensors& inputs) {
                         look(inputs[0].clone());
                         return inputs[0];
                       },
                   .backward = [](const Tensors&, const Tensor&,
                                  const Tensor& gradient) { return Tensors{gradient}; },
                   .dtype = x.dtype()})(x);
}

Value show(const Value& x, const std::string& name) {
  return watch(x, [name](const Tensor& tensor) {
    constexpr std::int64_t kMostShown = 12;
    const Tensor first =
        tensor.reshape({tensor.size()}).rows(0, std::min(tensor.size(), kMostShown)).to(DType::f64);
    std::string line = fmt::format("{}: {} {}", name, tensor.dtype(), tensor.shape());
    for (const double number : first.values<double>()) line += fmt::format(" {:.7g}", number);
    std::fputs((line + (tensor.size() > kMostShown ? " ...\n" : "\n")).c_str(), stderr);
  });
}

Session check_numerics(const Session& session) {
  Instruments instruments = session.instruments();
  instruments.compile.check_numerics = true;
  return {session.core(), std::make_shared<Instruments>(std::move(instruments))};
}

class Profiler::Record final : public KernelObserver {
 public:
  explicit Record(const ProfilerOptions& options) : options_(options) {}

  const ProfilerOptions& options() const { return options_; }

  void on_kernel(std::string_view layer, std::string_view ops, Time start, Time end) override {
    const std::scoped_lock lock(mutex_);
    auto found = totals_.find({layer, ops});
    if (found == totals_.end()) {
      auto total = std::make_unique<OpTime>(OpTime{std::string(layer), std::string(ops)});
      found = totals_.emplace(Key(total->layer, total->ops), std::move(total)).first;
    }
    OpTime& total = *found->second;
    ++total.calls;
    total.seconds += std::chrono::duration<double>(end - start).count();
    if (std::ssize(calls_) < options_.trace_limit)
      calls_.push_back({&total, std::this_thread::get_id(), start, end});
  }

  std::vector<OpTime> times() const {
    const std::scoped_lock lock(mutex_);
    std::vector<OpTime> times;
    times.reserve(totals_.size());
    for (const auto& [key, total] : totals_) times.push_back(*total);
    std::ranges::stable_sort(times, std::greater(), &OpTime::seconds);
    return times;
  }

  /// Complete events of the Trace Event Format, in microseconds.
  std::string trace() const {
    using Microseconds = std::chrono::duration<double, std::micro>;
    const std::scoped_lock lock(mutex_);
    std::map<std::thread::id, std::size_t> threads;
    std::vector<std::string> events;
    events.reserve(calls_.size());
    for (const auto& [total, thread, start, end] : calls_) {
      events.push_back(formats::write_json(
          {{"name", total->layer.empty() ? total->ops : total->layer + ": " + total->ops},
           {"ph", "X"},
           {"ts", Microseconds(start - origin_).count()},
           {"dur", Microseconds(end - start).count()},
           {"pid", 1},
           {"tid", threads.try_emplace(thread, threads.size() + 1).first->second}}));
    }
    return "{\"traceEvents\":[\n" + join(events, ",\n") + "\n]}\n";
  }

  void reset() {
    const std::scoped_lock lock(mutex_);
    calls_.clear();
    totals_.clear();
  }

 private:
  /// Views of an `OpTime`'s layer and ops.
  using Key = std::pair<std::string_view, std::string_view>;

  struct Call {
    const OpTime* total;
    std::thread::id thread;
    Time start;
    Time end;
  };

  const ProfilerOptions options_;
  const Time origin_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::map<Key, std::unique_ptr<OpTime>> totals_;
  std::vector<Call> calls_;
};

Profiler::Profiler(const ProfilerOptions& options) : record_(std::make_shared<Record>(options)) {
  kCountOrZero.check("trace_limit", options.trace_limit);
}

Session Profiler::operator()(const Session& session) const {
  Instruments instruments = session.instruments();
  instruments.compile.fuse = instruments.compile.fuse && record_->options().fuse;
  std::erase(instruments.observers, record_);
  instruments.observers.push_back(record_);
  return {session.core(), std::make_shared<Instruments>(std::move(instruments))};
}

std::vector<OpTime> Profiler::times() const { return record_->times(); }

std::string Profiler::table() const {
  const std::vector<OpTime> all = times();
  double total = 0;
  for (const OpTime& time : all) total += time.seconds;
  std::vector<TextRow> rows = {{"share", "total ms", "calls", "us a call", "layer", "ops"}};
  for (const auto& [layer, ops, calls, seconds] : all) {
    rows.push_back({fmt::format("{:.1f}%", 100 * seconds / total),
                    fmt::format("{:.3f}", seconds * 1e3), with_commas(calls),
                    fmt::format("{:.1f}", seconds * 1e6 / static_cast<double>(calls)), layer, ops});
  }
  return format_table(rows);
}

void Profiler::save_trace(const std::filesystem::path& path) const {
  write_file(path, record_->trace());
}

void Profiler::reset() const { record_->reset(); }

}  // namespace covey
