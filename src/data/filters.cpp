#include "data/filters.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

template <class Predicate>
IndexList indices_where(const Source& source, const Pool& pool, const Predicate& keeps) {
  source.fields();  // What is wrong with the whole is not to be blamed on each sample.
  std::vector<char> kept(source.size());
  pool.state().for_each_tile(source.size(),
                             [&](std::int64_t index, int) { kept[index] = keeps(index) ? 1 : 0; });
  IndexList indices;
  indices.reserve(std::ranges::count(kept, 1));
  for (std::int64_t index = 0; index < source.size(); ++index) {
    if (kept[index] != 0) indices.push_back(index);
  }
  return indices;
}

/// Why the sample cannot be read, or nothing.
std::optional<std::string> damage_in(const Source& source, std::int64_t index,
                                     const Wanted& wanted) {
  try {
    const Sample sample = source.reader().fetch({index}, wanted);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i])
        at_sample(source.reader(), index, [&] { elements_of(sample[i], source.fields()[i]); });
    }
    return std::nullopt;
  } catch (const DataError& error) {
    return error.what();
  } catch (const FileError& error) {
    return error.what();
  }
}

}  // namespace

Source Source::filter(const FilterFunction& keeps, const ReadOptions& options) const {
  if (!keeps) fail<ArgumentError>("filter needs a function");
  IndexList indices = indices_where(
      *this, resolve_pool(options.pool, "threads", options.threads), [&](std::int64_t index) {
        const NamedTensors sample = read_sample(*this, {index});
        return at_sample(*reader_, index, [&] { return keeps(sample); });
      });
  if (indices.empty())
    fail<DataError>("{}: the filter keeps none of its {}", name_of(*this),
                    count_of(size(), "sample"));
  return reader_->subset(std::move(indices));
}

Source without_damaged(const Source& source, const std::vector<std::string>& fields,
                       const Pool& pool) {
  Wanted wanted;
  for (const Field& field : source.fields())
    wanted.push_back(std::ranges::find(fields, field.name) != fields.end());
  IndexList sound = indices_where(
      source, pool, [&](std::int64_t index) { return !damage_in(source, index, wanted); });
  const std::int64_t skipped = source.size() - sound.size();
  if (skipped == 0) return source;
  std::int64_t first = 0;
  while (first < sound.size() && sound[first] == first) ++first;
  std::string reason = damage_in(source, first, wanted).value_or("it could not be read");
  reason = reason.substr(0, reason.find("; set data.on_error"));
  if (sound.empty())
    fail<DataError>("{}: none of its {} can be read; the first: {}", name_of(source),
                    count_of(source.size(), "sample"), reason);
  return with_warnings(source.reader().subset(std::move(sound)),
                       {fmt::format("skipped {} of {}; the first: {}", with_commas(skipped),
                                    count_of(source.size(), "sample"), reason)});
}

}  // namespace covey::data
