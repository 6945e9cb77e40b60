#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "covey/iterator.h"

namespace covey {
namespace detail {

/// What is behind an `Iterator`. Any number of threads may take from it at once.
class BatchStream {
 public:
  /// `name` is for messages, as in "a queue". The fields are checked and sorted.
  BatchStream(std::string name, std::vector<data::Field> fields);
  BatchStream(const BatchStream&) = delete;
  BatchStream& operator=(const BatchStream&) = delete;
  virtual ~BatchStream() = default;

  const std::string& name() const { return name_; }
  const std::vector<data::Field>& fields() const { return fields_; }

  /// Throws an `ArgumentError` unless `names`, which are sorted, are those of the fields.
  void require_all_fields(const std::vector<std::string>& names) const;

  /// A copy of a user's batch, in the fields' types. Throws if it does not fit them.
  NamedTensors conformed(const NamedTensors& batch) const;

  virtual std::optional<NamedTensors> next(const Deadline& deadline) = 0;

  /// Makes a batch that was taken and not used the next one again.
  virtual void put_back(NamedTensors batch) = 0;

  virtual void close() = 0;

 private:
  std::string name_;
  std::vector<data::Field> fields_;
};

}  // namespace detail

using detail::BatchStream;

}  // namespace covey
