#include "train/mixup.h"

#include <numbers>

#include "base/fail.h"
#include "data/sample_reader.h"
#include "models/pixels.h"

namespace covey {
namespace {

Value next_rows(const Value& batch) {
  return concat({slice(batch, 0, 1), slice(batch, 0, 0, 1)}, 0);
}

bool is_for_the_loss(std::string_view field) {
  return field == data::kTargetField || field == data::kWeightField;
}

}  // namespace

// The symmetric beta distribution is a function of Student's, which Bailey's polar method draws
// from two uniform numbers, with no loop.
Mixup::Mixup(const Scope& scope, double alpha) {
  const Value radius = expm1(log1p(-random_uniform(scope, {})) / -alpha);
  const Value ratio = radius * square(cos(2 * std::numbers::pi * random_uniform(scope, {})));
  share_ = 0.5 + 0.5 / sqrt(1 + 1 / ratio);
}

Value Mixup::blend(const Value& own, const Value& other) const {
  return share_ * own + (1 - share_) * other;
}

NamedValues Mixup::blended(NamedValues inputs) const {
  for (auto& [name, input] : inputs) {
    if (is_for_the_loss(name)) continue;
    if (input.dtype() == DType::i32 || !input.shape().slice(1).is_known()) {
      fail<ArgumentError>("mixup blends numbers and pixels, but \"{}\" holds {}", name,
                          input.dtype() == DType::i32
                              ? "integers, such as ids; convert any that are quantities to floats"
                              : "sequences of different lengths");
    }
    const Value numbers = cast(scale_pixels(input), DType::f32);
    input = blend(numbers, next_rows(numbers));
  }
  return inputs;
}

NamedValues Mixup::partners(NamedValues inputs) {
  for (auto& [name, input] : inputs) {
    if (is_for_the_loss(name)) input = next_rows(input);
  }
  return inputs;
}

}  // namespace covey
