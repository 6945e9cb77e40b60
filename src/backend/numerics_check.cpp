#include "backend/numerics_check.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/fail.h"

namespace covey {

NumericsCheck::NumericsCheck(const KernelRequest& request)
    : inputs_(watch(request.program(), request.instruction().inputs)),
      outputs_(watch(request.program(), request.instruction().outputs)) {}

std::vector<NumericsCheck::Watched> NumericsCheck::watch(const LoweredProgram& program,
                                                         const std::vector<ValueId>& values) {
  std::vector<Watched> watched;
  for (const ValueId value : values) {
    const Buffer buffer = program.buffers[value];
    if (program.values[value].dtype != DType::f32 || !program.used[buffer]) continue;
    const std::size_t argument =
        std::ranges::find(program.arguments, buffer) - program.arguments.begin();
    watched.push_back(
        {buffer, program.values[value],
         argument < program.arguments.size() ? program.argument_names[argument] : ""});
  }
  return watched;
}

void NumericsCheck::operator()(const ReadBuffer& read) const {
  for (const Watched& output : outputs_) check(read(output.buffer, output.type), read);
}

void NumericsCheck::check(const Tensor& output, const ReadBuffer& read) const {
  std::int64_t element = find_not_finite(output);
  if (element < 0) return;
  const auto cause = std::ranges::find_if(inputs_, [&](const Watched& input) {
    return find_not_finite(read(input.buffer, input.type)) >= 0;
  });
  const std::span<const float> values = output.values<float>();
  // An infinity that comes from a constant, as in a mask, is meant. What it may lead to is not.
  const bool is_passed_on = cause != inputs_.end() && cause->name.empty();
  if (is_passed_on) {
    element = std::ranges::find_if(values, [](float x) { return std::isnan(x); }) - values.begin();
    if (element == output.size()) return;
  }
  fail<DivergenceError>(
      "this is the first op to yield {}, at element {} of shape {}; {} {}",
      std::isnan(values[element]) ? "NaN" : "infinity", element, output.shape(),
      cause == inputs_.end() ? "its inputs" : (is_passed_on ? "one of its inputs" : cause->name),
      cause == inputs_.end() ? "are finite" : "is not finite");
}

}  // namespace covey
