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

/// The `f32` ones among `values`, with their names if they are arguments.
std::vector<Watched> watch(const LoweredProgram& program, const std::vector<ValueId>& values) {
  std::vector<Watched> watched;
  for (const ValueId value : values) {
    if (program.values[value].dtype != DType::f32) continue;
    const Buffer buffer = program.buffers[value];
    const std::size_t argument =
        std::ranges::find(program.arguments, buffer) - program.arguments.begin();
    watched.push_back(
        {buffer, program.shape(value),
         argument < program.arguments.size() ? program.argument_names[argument] : ""});
  }
  return watched;
}

}  // namespace

void add_numerics_check(KernelBuilder& builder) {
  const std::vector<Watched> inputs = watch(builder.program(), builder.instruction().inputs);
  const std::vector<Watched> outputs = watch(builder.program(), builder.instruction().outputs);
  const auto run = [=](const Frame& frame, std::int64_t) {
    for (const Watched& output : outputs) {
      const std::int64_t element = output.first_fault(frame);
      if (element < 0) continue;
      // Every computed input has passed this check, so only an argument can be to blame.
      const auto cause = std::ranges::find_if(
          inputs, [&](const Watched& input) { return input.first_fault(frame) >= 0; });
      fail<DivergenceError>(
          "this is the first op to yield {}, at element {} of shape {}; {}",
          std::isnan(frame.data(output.buffer)[element]) ? "NaN" : "infinity", element,
          output.shape,
          cause == inputs.end() ? "its inputs are finite" : cause->name + " is not finite");
    }
  };
  if (!outputs.empty()) builder.add({.run = run, .ops = "check_numerics"});
}

}  // namespace covey::cpu
