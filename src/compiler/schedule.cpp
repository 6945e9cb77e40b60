#include "compiler/schedule.h"

#include <algorithm>
#include <optional>

#include <set>
#include "base/axis.h"

namespace covey {
namespace {

/// For each group, those that must run before it.
using Precedence = std::vector<std::set<int>>;

/// Appends the unseen groups among `roots` and their predecessors, each after its own.
void append_in_order(const Precedence& before, const std::set<int>& roots, std::vector<bool>& seen,
                     std::vector<int>& order) {
  struct Visit {
    int group;
    std::set<int>::const_iterator next;
    std::set<int>::const_iterator end;
  };
  std::vector<Visit> stack = {{-1, roots.begin(), roots.end()}};
  while (!stack.empty()) {
    Visit& visit = stack.back();
    if (visit.next == visit.end) {
      if (visit.group >= 0) order.push_back(visit.group);
      stack.pop_back();
    } else if (const int group = *visit.next++; !seen[group]) {
      seen[group] = true;
      stack.push_back({group, before[group].begin(), before[group].end()});
    }
  }
}

bool precedes_any(const Precedence& before, int group, const std::set<int>& others) {
  std::vector<bool> seen(before.size());
  std::vector<int> order;
  append_in_order(before, others, seen, order);
  return seen[group];
}

/// Whether `group` can write element i of `buffer` over element i of `argument`.
bool can_overwrite(const LoweredProgram& program, const FusedGroup& group, Buffer buffer,
                   Buffer argument) {
  if (group.lead == nullptr) return true;
  if (group.lead->op == Op::put_rows) return program.buffers[group.lead->inputs[0]] == argument;
  const auto is_argument = [&](ValueId input) { return program.buffers[input] == argument; };
  return !group.elementwise.empty() && buffer != group.lead->outputs[0] &&
         std::ranges::none_of(group.lead->inputs, is_argument);
}

/// The indices or the lengths that an instruction checks, and what they must be below.
std::optional<std::pair<Buffer, std::int64_t>> range_checked_by(const LoweredProgram& program,
                                                                const Instruction& instruction) {
  const auto below = [&](ValueId sized, std::int64_t axis, std::int64_t more = 0) {
    const Shape& shape = program.shape(sized);
    return std::pair(program.buffers[instruction.inputs[1]],
                     shape[resolve_axis(axis, shape)] + more);
  };
  switch (instruction.op) {
    case Op::gather: return below(instruction.inputs[0], instruction.attributes.integer("axis"));
    case Op::gather_gradient:
      return below(instruction.outputs[0], instruction.attributes.integer("axis"));
    case Op::put_rows: return below(instruction.inputs[0], 0);
    case Op::label_loss:
    case Op::label_loss_gradient: return below(instruction.inputs[0], -1);
    case Op::zero_padding: return below(instruction.inputs[0], 1, 1);
    default: return std::nullopt;
  }
}

/// The groups that a run must have passed before it cannot fail any more. One that only repeats a
/// check, as an embedding's gradient does, is not among them.
std::set<int> fallible_groups(const LoweredProgram& program,
                              const std::vector<FusedGroup>& groups) {
  std::set<int> found;
  std::set<std::pair<Buffer, std::int64_t>> checked;
  for (int index = 0; index < std::ssize(groups); ++index) {
    const Instruction* lead = groups[index].lead;
    if (lead == nullptr || !can_fail(lead->op) || lead->attributes.entries().contains("in_range"))
      continue;
    const auto range = range_checked_by(program, *lead);
    if (!range || checked.insert(*range).second) found.insert(index);
  }
  return found;
}

}  // namespace

Schedule make_schedule(const LoweredProgram& program, std::vector<FusedGroup> groups,
                       bool write_in_place) {
  std::map<Buffer, int> writers;
  std::set<int> all;
  for (int index = 0; index < std::ssize(groups); ++index) {
    all.insert(index);
    for (const Buffer buffer : groups[index].writes) writers[buffer] = index;
  }
  Precedence before(groups.size());
  for (const int index : all) {
    for (const Buffer buffer : groups[index].reads) {
      if (writers.contains(buffer)) before[index].insert(writers[buffer]);
    }
  }

  Schedule schedule;
  const std::set<int> fallible = fallible_groups(program, groups);
  for (const ValueId result : program.results) writers.erase(program.buffers[result]);
  for (const auto& [argument, value] : program.assignments) {
    const Buffer buffer = program.buffers[value];
    if (!write_in_place || !writers.contains(buffer) || schedule.in_place.contains(buffer))
      continue;
    const int writer = writers[buffer];
    // Those that must not see the argument changed, or after which a run may yet fail.
    std::set<int> earlier = fallible;
    for (const int index : all) {
      if (groups[index].reads.contains(argument)) earlier.insert(index);
    }
    earlier.erase(writer);
    if (can_overwrite(program, groups[writer], buffer, argument) &&
        !precedes_any(before, writer, earlier)) {
      before[writer].merge(earlier);
      schedule.in_place[buffer] = argument;
    }
  }

  std::vector<bool> seen(groups.size());
  std::vector<int> order;
  append_in_order(before, all, seen, order);
  for (const int index : order) schedule.groups.push_back(std::move(groups[index]));
  return schedule;
}

}  // namespace covey
