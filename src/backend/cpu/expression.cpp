#include "backend/cpu/expression.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/integers.h"

namespace covey::cpu {
namespace {

constexpr std::int64_t kBlock = 512;

/// Twice a block, as a periodic load needs, and a cache line more, so that registers do not all
/// compete for the same cache sets.
constexpr std::size_t kRegisterBytes = (2 * kBlock + kMaxLanes) * sizeof(Lane);

void read_lanes(const std::byte* from, std::size_t element_bytes, std::int64_t count, Lane* to) {
  if (element_bytes == sizeof(Lane)) {
    std::memcpy(to, from, count * sizeof(Lane));
  } else if (element_bytes == sizeof(Bf16)) {
    widen_bf16({from, true}, count, reinterpret_cast<float*>(to));
  } else {
    widen_bytes(from, count, to);
  }
}

}  // namespace

class Expression::Compiler {
 public:
  Compiler(const LoweredProgram& program, const FusedGroup& group, Expression& expression)
      : program_(program), group_(group), expression_(expression) {}

  void add(const Instruction& instruction) {
    const TensorType& result = program_.values[instruction.outputs[0]];
    const DType operand_dtype = program_.values[instruction.inputs.back()].dtype;
    Operation operation{lane_function(instruction.op, operand_dtype, result.dtype), {}};
    for (const ValueId input : instruction.inputs) {
      operation.operands.push_back(read(input, result.shape));
      last_reader_[program_.buffers[input]] = expression_.operations_.size();
    }
    for (const ValueId output : instruction.outputs) {
      operation.operands.push_back(whole_[output] = new_register());
      writer_[output] = expression_.operations_.size();
    }
    expression_.operations_.push_back(std::move(operation));
  }

  void add_stores(const std::map<Buffer, Buffer>& in_place) {
    for (const auto& [buffer, writer] : writer_) {
      if (!group_.writes.contains(buffer)) continue;
      const std::size_t element_bytes = program_.element_bytes(buffer);
      const auto argument = in_place.find(buffer);
      const bool old_value_needed =
          argument != in_place.end() && last_reader_[argument->second] > writer;
      expression_.stores_.push_back({whole_[buffer], buffer, element_bytes,
                                     element_bytes == sizeof(Lane) && !old_value_needed});
    }
  }

 private:
  Register new_register() { return static_cast<Register>(expression_.registers_++); }

  Register read(ValueId value, const Shape& target) {
    const Buffer buffer = program_.buffers[value];
    const Shape& shape = program_.shape(value);
    const bool is_whole = shape.size() == target.size();
    if (is_whole && whole_.contains(buffer)) return whole_[buffer];

    Load load{new_register(),
              Access::strided,
              buffer,
              program_.element_bytes(buffer),
              shape.size(),
              {},
              {}};
    if (is_whole) {
      const bool in_memory = group_.reads.contains(buffer) || group_.writes.contains(buffer);
      load.access = in_memory ? Access::whole : Access::lead_tile;
      whole_[buffer] = load.target;
    } else {
      describe_broadcast(broadcast_strides(shape, target), target, load);
    }
    const bool is_scalar = load.access == Access::periodic && load.period == 1;
    (is_scalar ? expression_.scalars_ : expression_.loads_).push_back(load);
    return load.target;
  }

  /// Merges neighbouring axes that are both repeated or both not.
  static void describe_broadcast(const Strides& strides, const Shape& target, Load& load) {
    for (int axis = 0; axis < target.rank(); ++axis) {
      if (target[axis] == 1) continue;
      const int last = load.shape.rank() - 1;
      const bool merges = last >= 0 && (load.strides[last] == 0) == (strides[axis] == 0);
      load.shape = merges ? load.shape.with(last, load.shape[last] * target[axis])
                          : load.shape.joined({target[axis]});
      load.strides[load.shape.rank() - 1] = strides[axis];
    }
    if (load.shape.rank() <= 2 && load.strides[0] == 0 && load.period <= kBlock) {
      load.access = Access::periodic;
    }
  }

  const LoweredProgram& program_;
  const FusedGroup& group_;
  Expression& expression_;
  std::map<Buffer, Register> whole_;
  std::map<Buffer, std::size_t> writer_;
  std::map<Buffer, std::size_t> last_reader_;
};

class Expression::Run {
 public:
  Run(const Expression& expression, const Frame& frame, std::byte* scratch, std::int64_t longest)
      : expression_(expression), scratch_(scratch) {
    for (std::size_t index = 0; index < expression.registers_; ++index)
      registers_[index] = {own(index), -1};
    for (const Store& store : expression.stores_)
      memory_[store.source] = frame.data<std::byte>(store.buffer);
    for (const Load& load : expression.loads_) {
      memory_[load.target] = frame.data<std::byte>(load.buffer);
      if (load.access == Access::periodic)
        write_out(load, round_up(longest, kMaxLanes) + load.period - 1);
    }
    for (const Load& load : expression.scalars_) {
      read_lanes(frame.data<std::byte>(load.buffer), load.element_bytes, 1, own(load.target));
      repeat_first_lane(own(load.target), kMaxLanes);
      registers_[load.target].mask = 0;
    }
  }

  /// Operations work on whole vectors, so a block that ends within one goes through scratch.
  void block(std::int64_t first, std::int64_t count, const float* lead_tile, std::int64_t ahead) {
    const bool whole_vectors = count % kMaxLanes == 0;
    for (const Load& load : expression_.loads_) {
      registers_[load.target].data = fetch(load, first, count, whole_vectors, lead_tile);
    }
    for (const Store& store : expression_.stores_) {
      registers_[store.source].data = store.direct && whole_vectors
                                          ? element(store, first)
                                          : static_cast<void*>(own(store.source));
    }
    // Memory would idle while the operations run in the cache, so each fetches a share of what a
    // later block needs.
    const std::int64_t share =
        round_up(divide_up(count, std::ssize(expression_.operations_)), 2 * kMaxLanes);
    std::int64_t fetched = 0;
    for (const Operation& operation : expression_.operations_) {
      if (ahead > 0) prefetch(first + ahead + fetched, std::min(share, count - fetched));
      fetched += share;
      operation.function(registers_.data(), operation.operands.data(), count);
    }
    for (const Store& store : expression_.stores_) {
      if (store.element_bytes == sizeof(Bf16)) {
        narrow_to_bf16({own(store.source)}, count, reinterpret_cast<Bf16*>(element(store, first)));
      } else if (store.element_bytes != sizeof(Lane)) {
        narrow_to_bytes(own(store.source), count, element(store, first));
      } else if (!store.direct || !whole_vectors) {
        std::memcpy(element(store, first), own(store.source), count * sizeof(Lane));
      }
    }
  }

  void prefetch(std::int64_t first, std::int64_t count) const {
    const auto fetch_lines = [&](const auto& access) {
      fetch_bytes(element(access, first), count * static_cast<std::int64_t>(access.element_bytes));
    };
    for (const Load& load : expression_.loads_) {
      if (load.access == Access::whole) fetch_lines(load);
    }
    std::ranges::for_each(expression_.stores_, fetch_lines);
  }

 private:
  Lane* own(std::size_t index) const {
    return reinterpret_cast<Lane*>(scratch_ + index * kRegisterBytes);
  }

  std::byte* element(const Load& load, std::int64_t index) const {
    return memory_[load.target] + index * load.element_bytes;
  }
  std::byte* element(const Store& store, std::int64_t index) const {
    return memory_[store.source] + index * store.element_bytes;
  }

  void write_out(const Load& load, std::int64_t count) const {
    Lane* lanes = own(load.target);
    read_lanes(element(load, 0), load.element_bytes, load.period, lanes);
    for (std::int64_t done = load.period; done < count; done *= 2) {
      std::memcpy(lanes + done, lanes, std::min(done, count - done) * sizeof(Lane));
    }
  }

  void gather(const Load& load, std::int64_t first, std::int64_t count, Lane* lanes) const {
    const std::int64_t width = load.shape.end()[-1];
    const bool repeats = load.strides[load.shape.rank() - 1] == 0;
    std::int64_t column = first % width;
    for (std::int64_t done = 0; done < count; column = 0) {
      const std::int64_t length = std::min(count - done, width - column);
      const std::byte* from = element(load, strided_offset(first + done, load.shape, load.strides));
      read_lanes(from, load.element_bytes, repeats ? 1 : length, lanes + done);
      if (repeats) repeat_first_lane(lanes + done, length);
      done += length;
    }
  }

  void* fetch(const Load& load, std::int64_t first, std::int64_t count, bool whole_vectors,
              const float* lead_tile) const {
    Lane* lanes = own(load.target);
    if (load.access == Access::periodic) return lanes + first % load.period;
    if (load.access == Access::strided) {
      const std::int64_t width = load.shape.end()[-1];
      if (whole_vectors && load.element_bytes == sizeof(Lane) &&
          load.strides[load.shape.rank() - 1] != 0 && first % width + count <= width)
        return element(load, strided_offset(first, load.shape, load.strides));
      gather(load, first, count, lanes);
      return lanes;
    }
    std::byte* from = load.access == Access::whole
                          ? element(load, first)
                          : reinterpret_cast<std::byte*>(const_cast<float*>(lead_tile));
    if (whole_vectors && load.element_bytes == sizeof(Lane)) return from;
    read_lanes(from, load.element_bytes, count, lanes);
    return lanes;
  }

  const Expression& expression_;
  std::byte* scratch_;
  std::array<Lanes, kMaxRegisters> registers_;
  /// The buffers of the registers that are loaded or stored.
  std::array<std::byte*, kMaxRegisters> memory_;
};

Expression::Expression(const LoweredProgram& program, const FusedGroup& group,
                       const std::map<Buffer, Buffer>& in_place) {
  Compiler compiler(program, group, *this);
  for (const Instruction* instruction : group.elementwise) compiler.add(*instruction);
  compiler.add_stores(in_place);
  if (stores_.size() == 1 && stores_[0].direct && !in_place.contains(stores_[0].buffer) &&
      stores_[0].source == operations_.back().operands.back())
    room_for_lead_ = stores_[0].buffer;
  constexpr std::int64_t kElementsInCache = 1 << 17;
  is_large_ = program.size(group.elementwise[0]->outputs[0]) > kElementsInCache;
  const auto is_in_memory = [](const Load& load) {
    return load.access <= Access::whole && load.element_bytes == sizeof(Lane);
  };
  const auto in_memory =
      std::ranges::count_if(loads_, is_in_memory) + std::ranges::count_if(stores_, &Store::direct);
  block_ = in_memory + scalars_.size() == registers_ ? kTileElements : kBlock;
}

std::size_t Expression::scratch_bytes() const { return registers_ * kRegisterBytes; }

double Expression::cycles_per_element() const {
  return 0.25 * static_cast<double>(loads_.size() + operations_.size() + stores_.size());
}

Upcoming Expression::upcoming(const Frame& frame, const Region& region) const {
  Upcoming found;
  if (region.rows > 1 && region.columns != region.stride) return found;
  const auto add = [&](const auto& access) {
    found.add(frame.data<std::byte>(access.buffer) + region.first * access.element_bytes,
              region.rows * region.columns * static_cast<std::int64_t>(access.element_bytes));
  };
  for (const Load& load : loads_) {
    if (load.access == Access::whole) add(load);
  }
  std::ranges::for_each(stores_, add);
  return found;
}

void Expression::run(const Frame& frame, std::byte* scratch, Region region, const float* lead_tile,
                     std::int64_t lead_stride) const {
  if (region.columns == region.stride) region = {region.first, region.columns * region.rows};
  Run run(*this, frame, scratch, std::min(region.columns, kBlock));
  for (std::int64_t row = 0; row < region.rows; ++row) {
    for (std::int64_t done = 0; done < region.columns;) {
      std::int64_t count = std::min(region.columns - done, block_);
      if (count > kMaxLanes) count -= count % kMaxLanes;
      const std::int64_t ahead = row + 1 < region.rows          ? region.stride
                                 : is_large_ && count <= kBlock ? 2 * kBlock
                                                                : 0;
      run.block(region.first + row * region.stride + done, count,
                lead_tile == nullptr ? nullptr : lead_tile + row * lead_stride + done, ahead);
      done += count;
    }
  }
}

}  // namespace covey::cpu
