#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/pool.h"
#include "covey/tensor.h"

namespace covey {

namespace detail {
class SampleReader;
}

namespace text {
class Vocabulary;
}

namespace data {

class Iterator;

/// One of the named tensors that make up a sample. `u8` fields are pixels.
struct Field {
  std::string name;
  DType dtype = DType::f32;
  /// Of one sample. Sizes that differ among samples, as those of photos do, are `kAny`. If only the
  /// first does, and the field is not pixels, it is a sequence: a batch pads all its sequences with
  /// zeros to one of a few lengths (8, 16, 24, 32, 48, 64, 96 and so on).
  Shape shape;
};

/// The cores on which samples are read. They never change a result.
struct ReadOptions {
  /// How many to use, if there is no `pool`; 0 means all.
  int threads = 0;
  std::optional<Pool> pool = std::nullopt;
};

struct BatchOptions {
  /// How often to go through the samples; 0 means without end. No batch spans two epochs.
  std::int64_t epochs = 1;
  /// Whether each epoch has an order of its own.
  bool shuffle = false;
  /// Decides orders and random transforms, as `fit`'s `data_seed` does.
  std::int64_t seed = 0;
  /// Whether to leave out an epoch's last batch if it is short.
  bool drop_last = false;
  /// Whether random transforms are drawn. Turn it off for validation.
  bool augment = true;
  int threads = 0;
  std::optional<Pool> pool = std::nullopt;
  /// Whether sequences of similar length go together, which spares padding. It reads them all once.
  bool by_length = false;
};

/// These take one sample, with no batch axis. They are called on several threads at once.
using MapFunction = std::function<NamedTensors(const NamedTensors& sample)>;
using FilterFunction = std::function<bool(const NamedTensors& sample)>;

/// A numbered set of samples, which are read when they are needed. Copies are handles to the same
/// set, which never changes, and any number of threads may read it.
class COVEY_API Source {
 public:
  std::int64_t size() const;
  const std::vector<Field>& fields() const;

  /// Such as "idx", "lmdb", "csv", "images" or "arrays".
  const std::string& format() const;

  /// What each label in "y" stands for, if classes have names.
  const std::vector<std::string>& classes() const;

  /// What the ids in "x" stand for. It is an error unless they are those of a text. No part of a
  /// split has a larger one than the whole.
  const text::Vocabulary& vocabulary() const;

  /// How many ids the field "categories" of a table has, or 0. No part of a split has more than the
  /// whole.
  std::int64_t category_count() const;

  /// What was decided about it: how each column is treated, and what was skipped.
  const std::vector<std::string>& notes() const;

  /// Those of the notes that may make a result other than expected: rows and columns that were left
  /// out, and cells that are unlike those of a model's training.
  const std::vector<std::string>& warnings() const;

  /// `count` samples from `first` on, stacked along a new first axis, without random transforms.
  NamedTensors read(std::int64_t first, std::int64_t count) const;

  /// Each sample passed through `function` when it is read. The first decides the fields. A model
  /// cannot remember this step, and takes its inputs as `function` gives them.
  Source map(const MapFunction& function) const;

  /// The samples that `keeps` accepts, all of which it is asked about now.
  Source filter(const FilterFunction& keeps, const ReadOptions& options = {}) const;

  /// The samples in an order that depends only on `seed`.
  Source shuffle(std::int64_t seed = 0) const;

  /// All samples `count` times over: each time with other draws, and after `shuffle` in another
  /// order.
  Source repeat(std::int64_t count) const;

  /// The first `count` samples, or all if there are fewer.
  Source take(std::int64_t count) const;

  /// Every `count`th sample, from number `index` on.
  Source shard(std::int64_t count, std::int64_t index) const;

  /// The same samples, each kept in memory once it has been read. Random transforms go after this.
  Source cache() const;

  /// An iterator over batches of `size`, whose samples are read in parallel and keep their order.
  Iterator batch(std::int64_t size, const BatchOptions& options = {}) const;

  /// For Covey's own use.
  explicit Source(std::shared_ptr<const detail::SampleReader> reader);
  const detail::SampleReader& reader() const { return *reader_; }

 private:
  std::shared_ptr<const detail::SampleReader> reader_;
};

/// A sample for each entry of the arrays' first axis. `f64` becomes `f32`, and `i64` becomes `i32`.
/// So does `u8` that is not pixels: one value a sample, or a "y" of only 0 and 1. `u8` images
/// without a channel axis get one. Arrays that need no conversion are shared, and must not change
/// meanwhile.
COVEY_API Source from_arrays(const NamedTensors& arrays);
COVEY_API Source from_arrays(const Tensor& x, const Tensor& y);

/// Gives the sample of that number, the same each time. It is called on several threads at once.
using SampleFunction = std::function<NamedTensors(std::int64_t index)>;

/// A source of your own. Unless `fields` are given, all samples must have those of the first.
COVEY_API Source from_function(std::int64_t size, const SampleFunction& get,
                               const std::vector<Field>& fields = {});

/// How a time series is cut into samples.
struct Window {
  /// The steps that a model sees.
  std::int64_t length = 0;
  /// The steps after those, which it predicts.
  std::int64_t horizon = 1;
  /// From one window to the next. They are counted back from the latest.
  std::int64_t stride = 1;

  bool operator==(const Window&) const = default;
};

/// Windows over `series` [time, ...], with "x" [length, ...] and "y" [horizon, ...]. Neighbours
/// overlap, so `split` and `fold` go by time and leave out those that would cross the cut.
COVEY_API Source sliding_windows(const Tensor& series, const Window& window);

enum class SplitMethod : std::uint8_t {
  /// By time for windows; by time or by group if a table has such a column; else stratified if "y"
  /// holds one class a sample; and else random.
  automatic,
  /// Each class of "y" gives its share, but always keeps a sample for training.
  stratified,
  random,
  /// No value of the `group` column is on both sides.
  group,
  /// All of validation is later, by the `time` column, than all of training.
  time,
};

struct SplitOptions {
  SplitMethod method = SplitMethod::automatic;
  std::int64_t seed = 0;
};

struct Split {
  Source train;
  Source validation;
};

/// Sets `share` of the samples aside for validation. Both parts keep the source's order. A table's
/// columns are coded, in both, by what the training part holds.
COVEY_API Split split(const Source& source, double share, const SplitOptions& options = {});

/// Number `index`, from 0, of `count` splits for cross-validation. Each sample is in the validation
/// part of one, unless it is alone in its class. By time, the rows are cut into `count` + 1 spans,
/// and each fold trains on all that is before its own.
COVEY_API Split fold(const Source& source, std::int64_t index, std::int64_t count,
                     const SplitOptions& options = {});

/// Weights under which all classes of "y" count equally: samples / (classes × the class's samples).
COVEY_API std::vector<double> balanced_class_weights(const Source& source);

}  // namespace data
}  // namespace covey
