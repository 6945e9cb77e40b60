#pragma once

#include <cstdint>
#include <deque>
#include <iterator>
#include <map>

#include "formats/tfrecord.h"

namespace covey::data {

/// Where the frames of TFRecord files start, in four bytes each. Their lengths follow from that,
/// since each ends where the next in its file starts.
class FrameIndex {
 public:
  using State = formats::Frame::State;

  std::int64_t size() const { return std::ssize(low_bits_); }

  void add(const formats::Frame& frame) {
    const auto low = static_cast<std::uint32_t>(frame.offset);
    if (high_bits_.rbegin()->second != frame.offset - low) high_bits_[size()] = frame.offset - low;
    if (frame.state != State::sound) damaged_[size()] = frame.state;
    low_bits_.push_back(low);
  }

  std::int64_t offset(std::int64_t index) const {
    return std::prev(high_bits_.upper_bound(index))->second + low_bits_[index];
  }

  formats::Frame frame(std::int64_t index, std::int64_t end) const {
    const std::int64_t start = offset(index);
    if (const auto found = damaged_.find(index); found != damaged_.end())
      return {start, 0, found->second};
    return {start, static_cast<std::uint32_t>(end - start - formats::kFramingBytes), State::sound};
  }

 private:
  /// Unlike a vector, it never needs room for two copies.
  std::deque<std::uint32_t> low_bits_;
  /// By the first frame that has them.
  std::map<std::int64_t, std::int64_t> high_bits_ = {{0, 0}};
  std::map<std::int64_t, State> damaged_;
};

}  // namespace covey::data
