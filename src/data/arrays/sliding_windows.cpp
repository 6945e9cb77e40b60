#include "data/arrays/sliding_windows.h"

#include <algorithm>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/wording.h"
#include "data/arrays/arrays.h"
#include "data/sample_keys.h"
#include "graph/ops/rules.h"

namespace covey::data {
namespace {

class SlidingReader final : public SampleReader, public HasSplitKeys {
 public:
  SlidingReader(Tensor series, const Window& window, Indices starts)
      : SampleReader({"the windows", kArraysFormat, std::ssize(starts)}),
        series_(std::move(series)),
        window_(window),
        starts_(std::move(starts)) {}

  Sample fetch(const Visit& visit, const Wanted&) const override {
    const std::int64_t start = starts_[visit.index];
    return {{series_.rows(start, window_.length).clone()},
            {series_.rows(start + window_.length, window_.horizon).clone()}};
  }

  std::vector<double> split_keys(SplitMethod method) const override {
    if (method != SplitMethod::time) return {};
    return {starts_.begin(), starts_.end()};
  }

  std::optional<double> end_time_of(std::int64_t index) const override {
    return starts_[index] + window_.length + window_.horizon - 1;
  }

 private:
  Schema make_schema() const override {
    const Shape& shape = series_.shape();
    return {
        .fields = {{std::string(kInputField), series_.dtype(), shape.with(0, window_.length)},
                   {std::string(kTargetField), series_.dtype(), shape.with(0, window_.horizon)}},
        .is_cheap = true};
  }

  Tensor series_;
  Window window_;
  Indices starts_;
};

}  // namespace

void check_window(const Window& window) {
  kCount.check("the window's length", window.length);
  kCount.check("the window's horizon", window.horizon);
  kCount.check("the window's stride", window.stride);
}

void add_window_starts(std::int64_t first, std::int64_t end, std::int64_t span, std::int64_t stride,
                       Indices& starts) {
  if (end - first < span) return;
  for (std::int64_t start = first + (end - first - span) % stride; start + span <= end;
       start += stride)
    starts.push_back(start);
}

Source sliding_windows(const Tensor& series, const Window& window) {
  check_window(window);
  if (series.shape().rank() == 0 || series.size() == 0)
    fail<ShapeError>("a series needs a time axis and some values, but has shape {}",
                     series.shape());
  Indices starts;
  add_window_starts(0, series.shape()[0], window.length + window.horizon, window.stride, starts);
  if (starts.empty()) {
    fail<DataError>("a series of {} is too short for a window of {} and a horizon of {}",
                    count_of(series.shape()[0], "step"), window.length, window.horizon);
  }
  return Source(std::make_shared<SlidingReader>(series.to(graph_dtype(series.dtype())), window,
                                                std::move(starts)));
}

}  // namespace covey::data
