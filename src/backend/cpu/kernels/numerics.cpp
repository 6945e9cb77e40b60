#include <algorithm>
#include <cmath>

#include "backend/cpu/kernels/kernels.h"
#include "base/dtype.h"
#include "base/fail.h"

namespace covey::cpu {
namespace {

struct Watched {
  Buffer buffer;
  Shape shape;
  std::string name;

  std::int64_t first_fault(const Frame& frame) const {
    return find_not_finite(Tensor::borrow(DType::f32, shape, frame.data(buffer)));
  }
};

/// The `f32` ones among `values`, with their names if they are inputs or variables.
std::vector<Watched> watch(const LoweredProgram& program, const std::vector<ValueId>& values) {
  std::vector<Watched> watched;
  for (const ValueId value : values) {
    const Buffer buffer = program.buffers[value];
    if (program.values[value].dtype != DType::f32 || !program.used[buffer]) continue;
    const std::size_t argument =
        std::ranges::find(program.arguments, buffer) - program.arguments.begin();
    watched.push_back(
        {buffer, program.shape(value),
         argument < program.arguments.size() ? program.argument_names[argument] : ""});
  }
  return watched;
}

void check(const Frame& frame, const Watched& output, const std::vector<Watched>& inputs) {
  std::int64_t element = output.first_fault(frame);
  if (element < 0) return;
  const auto cause = std::ranges::find_if(
      inputs, [&](const Watched& input) { return input.first_fault(frame) >= 0; });
  const float* values = frame.data(output.buffer);
  // An infinity that comes from a constant, as in a mask, is meant. What it may lead to is not.
  const bool is_passed_on = cause != inputs.end() && cause->name.empty();
  if (is_passed_on) {
    element =
        std::find_if(values, values + output.shape.size(), [](float x) { return std::isnan(x); }) -
        values;
    if (element == output.shape.size()) return;
  }
  fail<DivergenceError>(
      "this is the first op to yield {}, at element {} of shape {}; {} {}",
      std::isnan(values[element]) ? "NaN" : "infinity", element, output.shape,
      cause == inputs.end() ? "its inputs" : (is_passed_on ? "one of its inputs" : cause->name),
      cause == inputs.end() ? "are finite" : "is not finite");
}

}  // namespace

void add_numerics_check(KernelBuilder& builder) {
  const std::vector<Watched> inputs = watch(builder.program(), builder.instruction().inputs);
  const std::vector<Watched> outputs = watch(builder.program(), builder.instruction().outputs);
  const auto run = [=](const Frame& frame, std::int64_t) {
    for (const Watched& output : outputs) check(frame, output, inputs);
  };
  if (!outputs.empty()) builder.add({.run = run, .ops = "check_numerics"});
}

}  // namespace covey::cpu
