// Sources that pick and order another's samples.

#include <algorithm>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/quota.h"
#include "base/random.h"
#include "data/index_list.h"
#include "data/lineage.h"

namespace covey {
namespace data {
namespace {

/// Passes on what is read, for the sample that `inner_index` gives.
class PassingReader : public DerivedReader {
 public:
  using DerivedReader::DerivedReader;

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    inner().reader().read(visit.at(inner_index(visit.index)), destinations);
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    return inner().reader().fetch(visit.at(inner_index(visit.index)), wanted);
  }
};

class SubsetReader final : public PassingReader {
 public:
  /// With a `shuffle_key`, `indices` are a shuffled order of all of `whole`.
  SubsetReader(const Source& whole, IndexList indices,
               std::optional<std::uint64_t> shuffle_key = {})
      : PassingReader(whole, indices.size()),
        indices_(std::move(indices)),
        shuffle_key_(shuffle_key) {}

  const std::optional<std::uint64_t>& shuffle_key() const { return shuffle_key_; }

  bool has_repeats() const {
    std::vector<bool> seen(inner().size());
    for (std::int64_t place = 0; place < indices_.size(); ++place) {
      if (seen[indices_[place]]) return true;
      seen[indices_[place]] = true;
    }
    return false;
  }

  Source subset(IndexList indices) const override {
    for (std::int64_t place = 0; place < indices.size(); ++place)
      indices.set(place, indices_[indices[place]]);
    return inner().reader().subset(std::move(indices));
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    const Source whole = inner().reader().reinterpreted(preprocessing);
    if (whole.size() != inner().size()) {
      fail<ArgumentError>(
          "{}: rows that are shuffled, repeated or sharded cannot be cut into windows",
          description().name);
    }
    return Source(std::make_shared<SubsetReader>(whole, indices_));
  }

 private:
  Source over(const Source& other) const override {
    return Source(std::make_shared<SubsetReader>(other, indices_, shuffle_key_));
  }

  std::int64_t inner_index(std::int64_t index) const override { return indices_[index]; }

  IndexList indices_;
  std::optional<std::uint64_t> shuffle_key_;
};

class AmendedReader final : public PassingReader {
 public:
  AmendedReader(const Source& source, std::function<void(Schema&)> amend)
      : PassingReader(source), amend_(std::move(amend)) {}

  Source subset(IndexList indices) const override {
    return amended(inner().reader().subset(std::move(indices)), amend_);
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    return amended(inner().reader().reinterpreted(preprocessing), amend_);
  }

 private:
  Source over(const Source& other) const override { return amended(other, amend_); }

  Schema make_schema() const override {
    Schema schema = inner().reader().schema();
    amend_(schema);
    return schema;
  }

  std::function<void(Schema&)> amend_;
};

}  // namespace

bool has_repeats(const Source& source) {
  return any_reader(source, [](const SampleReader& reader) {
    const auto* subset = dynamic_cast<const SubsetReader*>(&reader);
    return subset != nullptr && subset->has_repeats();
  });
}

Source amended(const Source& source, std::function<void(Schema&)> amend) {
  return Source(std::make_shared<AmendedReader>(source, std::move(amend)));
}

Source with_notes(const Source& source, std::vector<std::string> notes) {
  if (notes.empty()) return source;
  return amended(source, [more = std::move(notes)](Schema& schema) { schema.note(more); });
}

Source with_warnings(const Source& source, std::vector<std::string> warnings) {
  if (warnings.empty()) return source;
  return amended(source, [more = std::move(warnings)](Schema& schema) { schema.warn(more); });
}

Source Source::shuffle(std::int64_t seed) const {
  const std::uint64_t key = derive_key(seed, "shuffle");
  IndexList order = IndexList::counting(size());
  order.shuffle(derive_key(key, 0));
  return Source(std::make_shared<SubsetReader>(*this, std::move(order), key));
}

Source Source::repeat(std::int64_t count) const {
  kCount.check("count", count);
  check_memory("the order of the repeated samples",
               8.0 * static_cast<double>(count) * static_cast<double>(size()), machine_memory());
  const auto* subset = dynamic_cast<const SubsetReader*>(reader_.get());
  const bool is_shuffled = subset != nullptr && subset->shuffle_key();
  IndexList all;
  all.reserve(count * size());
  for (std::int64_t pass = 0; pass < count; ++pass) {
    IndexList order = IndexList::counting(size());
    if (is_shuffled) order.shuffle(derive_key(*subset->shuffle_key(), pass));
    for (std::int64_t place = 0; place < size(); ++place) all.push_back(order[place]);
  }
  return Source(
      std::make_shared<SubsetReader>(is_shuffled ? subset->inner() : *this, std::move(all)));
}

Source Source::take(std::int64_t count) const {
  Bounds{.low = 1}.check("count", count);
  return reader_->subset(IndexList::counting(std::min(count, size())));
}

Source Source::shard(std::int64_t count, std::int64_t index) const {
  Bounds{1, static_cast<double>(size())}.check("count", count);
  Bounds{0, static_cast<double>(count - 1)}.check("index", index);
  IndexList indices;
  for (; index < size(); index += count) indices.push_back(index);
  // Not `subset`, by which each shard of a table would have a coding and labels of its own.
  return reader_->SampleReader::subset(std::move(indices));
}

}  // namespace data

data::Source detail::SampleReader::subset(data::IndexList indices) const {
  return data::Source(
      std::make_shared<data::SubsetReader>(data::Source(shared_from_this()), std::move(indices)));
}

}  // namespace covey
