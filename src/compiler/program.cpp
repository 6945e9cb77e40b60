#include "compiler/program.h"

#include <iterator>

namespace covey {
namespace {

class Encoder {
 public:
  void number(std::int64_t value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }

  void text(const std::string& value) {
    number(std::ssize(value));
    bytes_ += value;
  }

  template <class Range>
  void numbers(const Range& values) {
    number(std::distance(values.begin(), values.end()));
    for (const auto value : values) number(value);
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace

std::string Instruction::op_name() const {
  return custom_name.empty() ? std::string(definition_of(op).name) : custom_name;
}

ValueId Program::add_value(const TensorType& type) {
  values.push_back(type);
  return static_cast<ValueId>(values.size()) - 1;
}

std::string fingerprint(const Program& program) {
  Encoder encoder;
  encoder.number(std::ssize(program.values));
  for (const TensorType& type : program.values) {
    encoder.number(static_cast<std::int64_t>(type.dtype));
    encoder.numbers(type.shape);
  }
  encoder.numbers(program.arguments);
  for (const std::string& name : program.argument_names) encoder.text(name);
  encoder.numbers(program.results);
  encoder.number(std::ssize(program.instructions));
  for (const Instruction& instruction : program.instructions) {
    encoder.number(static_cast<std::int64_t>(instruction.op));
    encoder.numbers(instruction.inputs);
    encoder.numbers(instruction.outputs);
    encoder.text(instruction.label);
    encoder.text(instruction.custom_name);
    encoder.number(std::ssize(instruction.attributes.entries()));
    for (const auto& [name, list] : instruction.attributes.entries()) {
      encoder.text(name);
      encoder.numbers(list);
    }
  }
  for (const Program::Assignment& assignment : program.assignments) {
    encoder.number(assignment.argument);
    encoder.number(assignment.value);
  }
  return encoder.take();
}

}  // namespace covey
