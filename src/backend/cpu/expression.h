#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/lanes.h"
#include "backend/cpu/step.h"
#include "base/axis.h"
#include "compiler/fusion.h"

namespace covey::cpu {

/// `rows` runs of `columns` elements in a row-major array, `stride` apart from `first` on.
struct Region {
  std::int64_t first = 0;
  std::int64_t columns = 0;
  std::int64_t rows = 1;
  std::int64_t stride = 0;
};

/// The elementwise instructions of a group, run a block at a time. Each value has a register, which
/// points at the block's elements: in memory if they are there, or else in scratch that stays in
/// the L1 cache. So a chain of any length reads and writes memory once.
class Expression {
 public:
  static constexpr std::size_t kMaxRegisters = 96;

  /// `in_place` is the schedule's.
  Expression(const LoweredProgram& program, const FusedGroup& group,
             const std::map<Buffer, Buffer>& in_place);

  std::size_t scratch_bytes() const;
  double cycles_per_element() const;

  /// The arrays that `run` will read or write for `region`, if it is one stretch of memory.
  Upcoming upcoming(const Frame& frame, const Region& region) const;

  /// Its one result, if that can hold the lead's output until `run` overwrites it.
  std::optional<Buffer> room_for_lead() const { return room_for_lead_; }

  /// Computes `region`. If the group does not store its lead's output, `lead_tile` holds the
  /// region of it, with rows `lead_stride` apart.
  void run(const Frame& frame, std::byte* scratch, Region region, const float* lead_tile = nullptr,
           std::int64_t lead_stride = 0) const;

 private:
  enum class Access : std::uint8_t {
    lead_tile,
    whole,     ///< An element of the buffer for each of the result.
    periodic,  ///< A short buffer over and over, written out once for all blocks.
    strided,   ///< Any other broadcast.
  };

  struct Load {
    Register target;
    Access access;
    Buffer buffer;
    std::size_t element_bytes;
    std::int64_t period;
    Shape shape;
    Strides strides;
  };

  struct Operation {
    LaneFunction function;
    std::vector<Register> operands;  ///< Inputs, then outputs.
  };

  struct Store {
    Register source;
    Buffer buffer;
    std::size_t element_bytes;
    /// Whether the operation may write straight to memory.
    bool direct;
  };

  class Compiler;
  class Run;

  std::vector<Load> loads_;
  /// Loads that are the same for every block.
  std::vector<Load> scalars_;
  std::vector<Operation> operations_;
  std::vector<Store> stores_;
  std::optional<Buffer> room_for_lead_;
  std::size_t registers_ = 0;
  /// The elements at a time: many more if no register has to hold them.
  std::int64_t block_ = 0;
  /// Whether its arrays are too large to be in the cache already.
  bool is_large_ = false;
};

}  // namespace covey::cpu
