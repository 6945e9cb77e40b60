#include "compiler/schedule.h"

#include <algorithm>
#include <set>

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
  const auto is_argument = [&](ValueId input) { return program.buffers[input] == argument; };
  return !group.elementwise.empty() && buffer != group.lead->outputs[0] &&
         std::ranges::none_of(group.lead->inputs, is_argument);
}

/// The groups that must not see `argument` changed, or after which a run may yet fail.
std::set<int> guards(const std::vector<FusedGroup>& groups, Buffer argument) {
  std::set<int> found;
  for (int index = 0; index < std::ssize(groups); ++index) {
    const FusedGroup& group = groups[index];
    if (group.reads.contains(argument) || (group.lead != nullptr && can_fail(group.lead->op))) {
      found.insert(index);
    }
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
  for (const ValueId result : program.results) writers.erase(program.buffers[result]);
  for (const auto& [argument, value] : program.assignments) {
    const Buffer buffer = program.buffers[value];
    if (!write_in_place || !writers.contains(buffer) || schedule.in_place.contains(buffer))
      continue;
    const int writer = writers[buffer];
    std::set<int> earlier = guards(groups, argument);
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
