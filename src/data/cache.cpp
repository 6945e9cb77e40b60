#include <mutex>

#include "base/fail.h"
#include "base/quota.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

class CachedReader final : public DerivedReader {
 public:
  explicit CachedReader(const Source& source) : DerivedReader(source), samples_(source.size()) {}

  // Field by field, so that reading all labels decodes no image.
  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    std::unique_lock lock(mutex_);
    Kept& kept = samples_[visit.index];
    kept.resize(wanted.size());
    Wanted missing(wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) missing[i] = wanted[i] && !kept[i];
    if (missing != Wanted(wanted.size())) {
      lock.unlock();
      const Kept found = read_fields(visit, missing);
      lock.lock();
      for (std::size_t i = 0; i < wanted.size(); ++i) kept[i] = found[i] ? found[i] : kept[i];
    }
    const Kept shared = kept;
    lock.unlock();
    Sample sample(wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) sample[i].tensor = shared[i]->clone();
    }
    return sample;
  }

  // A table is coded anew for a part of its rows, so what is kept would not do for that.
  Source subset(IndexList indices) const override {
    return schema().refits_subsets || schema().preprocessing.before_map
               ? inner().reader().subset(std::move(indices)).cache()
               : SampleReader::subset(std::move(indices));
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    const Source other = inner().reader().reinterpreted(preprocessing);
    return &other.reader() == &inner().reader() ? Source(shared_from_this()) : other.cache();
  }

 private:
  Source over(const Source& other) const override { return other.cache(); }

  using Kept = std::vector<std::optional<Tensor>>;

  /// Those that are wanted, and any others that come at no cost.
  Kept read_fields(const Visit& visit, const Wanted& wanted) const {
    const Sample sample = inner().reader().fetch(visit, wanted);
    Kept found(wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (!wanted[i] && sample[i].tensor.size() == 0) continue;
      found[i] = at_sample(*this, visit.index,
                           [&] { return elements_of(sample[i], schema().fields[i]).clone(); });
    }
    return found;
  }

  mutable std::mutex mutex_;
  mutable std::vector<Kept> samples_;
};

}  // namespace

Source Source::cache() const {
  if (reader_->schema().is_random)
    fail<ArgumentError>(
        "{}: a cache would keep one draw of its random transforms for good; cache before them",
        name_of(*this));
  double bytes = 0;
  for (const Field& field : fields())
    bytes += field.shape.is_known() ? static_cast<double>(byte_size(field)) : 0;
  check_memory("a cache of " + name_of(*this), bytes * static_cast<double>(size()),
               machine_memory());
  return Source(std::make_shared<CachedReader>(*this));
}

}  // namespace covey::data
