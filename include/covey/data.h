#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/tensor.h"

namespace covey {

namespace detail {
class SampleReader;
}

namespace data {

/// One of the named tensors that make up a sample. `u8` fields are pixels.
struct Field {
  std::string name;
  DType dtype = DType::f32;
  /// Of one sample.
  Shape shape;
};

/// A numbered set of samples. Copies are handles to the same set, which never changes, and any
/// number of threads may read it.
class COVEY_API Source {
 public:
  std::int64_t size() const;
  const std::vector<Field>& fields() const;

  /// "idx", "npz", "npy" or "arrays".
  const std::string& format() const;

  /// `count` samples from `first` on, stacked along a new first axis.
  NamedTensors read(std::int64_t first, std::int64_t count) const;

  /// For Covey's own use.
  explicit Source(std::shared_ptr<const detail::SampleReader> reader);
  const detail::SampleReader& reader() const { return *reader_; }

 private:
  std::shared_ptr<const detail::SampleReader> reader_;
};

/// Reads a data set, whose format is told from its contents: IDX, plain or gzip, with the labels
/// file beside it if there is one; npz; or npy. Inputs become the field "x" and targets "y".
COVEY_API Source open(const std::filesystem::path& path);

/// A sample for each entry of the arrays' first axis. `f64` becomes `f32`, and `i64` becomes `i32`.
/// So does `u8` that is not pixels: one value a sample, or a "y" of only 0 and 1. `u8` images
/// without a channel axis get one. Arrays that need no conversion are shared, and must not change
/// meanwhile.
COVEY_API Source from_arrays(const NamedTensors& arrays);
COVEY_API Source from_arrays(const Tensor& x, const Tensor& y);

enum class SplitMethod : std::uint8_t {
  /// Stratified if "y" holds one integer a sample, and else random.
  automatic,
  /// Each class of "y" gives its share, but always keeps a sample for training.
  stratified,
  random,
};

struct SplitOptions {
  SplitMethod method = SplitMethod::automatic;
  std::int64_t seed = 0;
};

struct Split {
  Source train;
  Source validation;
};

/// Sets `share` of the samples aside for validation. Both parts keep the source's order.
COVEY_API Split split(const Source& source, double share, const SplitOptions& options = {});

/// Weights under which all classes of "y" count equally: samples / (classes × the class's samples).
COVEY_API std::vector<double> balanced_class_weights(const Source& source);

}  // namespace data
}  // namespace covey
