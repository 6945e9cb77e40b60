#include "data/joined.h"

#include "data/lineage.h"

namespace covey::data {
namespace {

class JoinedReader final : public SampleReader {
 public:
  // A user's function may be behind either part, which only the format can still tell.
  JoinedReader(const Source& first, const Source& second)
      : SampleReader({name_of(first) + " with " + name_of(second),
                      is_steady(first) && is_steady(second) ? format_of(first) : kFunctionFormat,
                      first.size() + second.size()}),
        first_(first),
        second_(second) {}

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    part_of(visit.index).read(visit.at(within(visit.index)), destinations);
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    Sample sample = part_of(visit.index).fetch(visit.at(within(visit.index)), wanted);
    for (std::size_t i = 0; i < sample.size(); ++i) {
      // The parts may differ in a last axis of size 1.
      const Shape& shape = first_.fields()[i].shape;
      if (wanted[i] && sample[i].encoded.empty() && shape.is_known())
        sample[i].tensor = sample[i].tensor.reshape(shape);
    }
    return sample;
  }

  std::uint32_t checksum_of(std::int64_t index) const override {
    return part_of(index).checksum_of(within(index));
  }

  std::string place_of(std::int64_t index) const override {
    return part_of(index).place_of(within(index));
  }

 private:
  const SampleReader& part_of(std::int64_t index) const {
    return (index < first_.size() ? first_ : second_).reader();
  }

  std::int64_t within(std::int64_t index) const {
    return index < first_.size() ? index : index - first_.size();
  }

  Schema make_schema() const override {
    Schema schema = first_.reader().schema();
    const Schema& other = second_.reader().schema();
    schema.is_finite = schema.is_finite && other.is_finite;
    schema.is_random = schema.is_random || other.is_random;
    schema.is_cheap = schema.is_cheap && other.is_cheap;
    schema.refits_subsets = false;
    return schema;
  }

  Source first_;
  Source second_;
};

}  // namespace

Source joined(const Source& first, const Source& second) {
  return Source(std::make_shared<JoinedReader>(first, second));
}

}  // namespace covey::data
