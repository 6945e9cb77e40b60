#include "compiler/fusion.h"

#include <algorithm>
#include <map>
#include <utility>

namespace covey {
namespace {

/// A group while it grows. It is known by the index of an instruction in it.
struct Cluster {
  std::vector<int> members;
  int lead = -1;
  bool can_grow = false;
  std::int64_t size = 0;
  std::size_t operands = 0;
  /// The clusters that use its values, and whether they can take them element by element.
  std::map<int, bool> users;
};

class Fusion {
 public:
  Fusion(const LoweredProgram& program, const Target& target, bool fuse)
      : program_(program),
        target_(target),
        clusters_(program.instructions.size()),
        owner_(program.values.size(), -1) {
    for (int index = 0; index < std::ssize(clusters_); ++index) {
      const std::set<int, std::greater<>> producers = start_cluster(index);
      if (!fuse || clusters_[index].lead >= 0) continue;
      for (const int producer : producers) {
        if (can_merge(producer, index)) merge(producer, index);
      }
    }
  }

  std::vector<FusedGroup> groups() const {
    std::set<Buffer> stored;
    for (const ValueId result : program_.results) stored.insert(program_.buffers[result]);
    for (const auto& assignment : program_.assignments)
      stored.insert(program_.buffers[assignment.value]);
    std::map<int, FusedGroup> by_position;
    for (int index = 0; index < std::ssize(clusters_); ++index) {
      const Cluster& cluster = clusters_[index];
      if (cluster.members.empty()) continue;
      const FusedGroup& group = by_position[cluster.lead >= 0 ? cluster.lead : index] =
          group_of(index);
      stored.insert(group.reads.begin(), group.reads.end());
    }
    std::vector<FusedGroup> result;
    for (auto& [position, group] : by_position) {
      if (!group.elementwise.empty()) {
        std::erase_if(group.writes, [&](Buffer buffer) { return !stored.contains(buffer); });
      }
      result.push_back(std::move(group));
    }
    return result;
  }

 private:
  /// Returns the clusters that compute the instruction's inputs, latest first.
  std::set<int, std::greater<>> start_cluster(int index) {
    const Instruction& instruction = program_.instructions[index];
    const KernelTraits kernel = target_.traits_of(instruction.op);
    const bool elementwise = kernel.is_elementwise;
    clusters_[index] = {.members = {index},
                        .lead = elementwise ? -1 : index,
                        .can_grow = elementwise || kernel.takes_epilogue,
                        .size = program_.size(instruction.outputs[0]),
                        .operands = instruction.inputs.size() + instruction.outputs.size()};
    std::set<int, std::greater<>> producers;
    for (const ValueId input : instruction.inputs) {
      const int producer = owner_[program_.buffers[input]];
      if (producer < 0) continue;
      producers.insert(producer);
      add_user(producer, index, elementwise);
    }
    for (const ValueId output : instruction.outputs) owner_[output] = index;
    return producers;
  }

  void add_user(int producer, int user, bool elementwise) {
    if (producer != user)
      clusters_[producer].users.try_emplace(user, true).first->second &= elementwise;
  }

  /// Whether `to` has to wait until all of `from` is done.
  bool must_wait(int from, int to) const {
    std::vector<int> pending;
    for (const auto& [user, elementwise] : clusters_[from].users) {
      if (user != to || !elementwise) pending.push_back(user);
    }
    std::vector<bool> seen(clusters_.size());
    while (!pending.empty()) {
      const int cluster = pending.back();
      pending.pop_back();
      if (cluster == to) return true;
      if (seen[cluster]) continue;
      seen[cluster] = true;
      for (const auto& [user, elementwise] : clusters_[cluster].users) pending.push_back(user);
    }
    return false;
  }

  bool can_merge(int first, int second) const {
    const Cluster& a = clusters_[first];
    const Cluster& b = clusters_[second];
    return a.can_grow && a.size == b.size && (a.lead < 0 || b.lead < 0) &&
           a.operands + b.operands <= target_.most_fused_operands && !must_wait(first, second) &&
           !must_wait(second, first);
  }

  void merge(int from, int into) {
    const Cluster source = std::exchange(clusters_[from], {});
    Cluster& target = clusters_[into];
    target.members.insert(target.members.end(), source.members.begin(), source.members.end());
    std::ranges::sort(target.members);
    target.lead = std::max(target.lead, source.lead);
    target.operands += source.operands;
    for (const auto& [user, elementwise] : source.users) add_user(into, user, elementwise);
    for (const int member : source.members) {
      const Instruction& instruction = program_.instructions[member];
      for (const ValueId output : instruction.outputs) owner_[output] = into;
      for (const ValueId input : instruction.inputs) {
        const int producer = owner_[program_.buffers[input]];
        if (producer < 0) continue;
        if (const auto use = clusters_[producer].users.extract(from))
          add_user(producer, into, use.mapped());
      }
    }
  }

  FusedGroup group_of(int index) const {
    FusedGroup group;
    for (const int member : clusters_[index].members) {
      const Instruction& instruction = program_.instructions[member];
      if (member == clusters_[index].lead) {
        group.lead = &instruction;
      } else {
        group.elementwise.push_back(&instruction);
      }
      for (const ValueId input : instruction.inputs) {
        if (owner_[program_.buffers[input]] != index) group.reads.insert(program_.buffers[input]);
      }
      group.writes.insert(instruction.outputs.begin(), instruction.outputs.end());
    }
    return group;
  }

  const LoweredProgram& program_;
  const Target& target_;
  std::vector<Cluster> clusters_;
  std::vector<int> owner_;  ///< By buffer, the cluster that computes it, or -1.
};

}  // namespace

std::vector<FusedGroup> form_groups(const LoweredProgram& program, const Target& target,
                                    bool fuse) {
  return Fusion(program, target, fuse).groups();
}

}  // namespace covey
