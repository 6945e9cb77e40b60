// A tile is one head of one sequence. It takes the queries a block at a time, whose scores live in
// its scratch and nowhere else; the gradient works them out again.

#include "graph/ops/attention.h"

#include <algorithm>
#include <cmath>

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/rows.h"
#include "backend/cpu/simd/uniform.h"
#include "backend/refusals.h"
#include "base/integers.h"
#include "base/random.h"

namespace covey::cpu {
namespace {

constexpr std::int64_t kQueriesInBlock = 8 * kGemmRows;

/// Where one sequence lies among the rows of its arrays, and how many rows are its own to write.
struct StepRange {
  std::int64_t first;
  std::int64_t length;
  std::int64_t room;
};

/// The queries' side of a batch, or the keys'.
struct AttentionSide {
  AttentionSide(KernelBuilder& builder, AttentionInput steps, AttentionInput own_lengths)
      : is_packed(builder.input_shape(steps).rank() == 2),
        has_lengths(builder.input_shape(own_lengths).rank() > 0),
        sequences(builder.input_shape(is_packed ? own_lengths : steps)[0]),
        time(is_packed ? builder.attributes().integer("steps") : builder.input_shape(steps)[1]),
        rows(is_packed ? builder.input_shape(steps)[0] : sequences * time),
        lengths(builder.input(own_lengths)),
        ranges(builder.temporary(sequences * sizeof(StepRange))) {}

  /// Packed sequences follow each other, and the last one's room goes on to the end.
  void find_ranges(const Frame& frame) const {
    for (std::int64_t sequence = 0, first = 0; sequence < sequences; ++sequence) {
      const std::int64_t length = has_lengths ? frame.data<std::int32_t>(lengths)[sequence] : time;
      if (length < 0 || length > time) refuse_length(length, sequence, time);
      const std::int64_t room = sequence + 1 == sequences ? rows - first
                                : is_packed               ? length
                                                          : time;
      frame.data<StepRange>(ranges)[sequence] = {first, length, room};
      first += room;
    }
  }

  bool is_packed;
  bool has_lengths;
  std::int64_t sequences;
  std::int64_t time;
  std::int64_t rows;
  Buffer lengths;
  Buffer ranges;
};

struct AttentionSetup {
  explicit AttentionSetup(KernelBuilder& builder)
      : queries(builder, kQueries, kQueryLengths),
        keys(builder, kKeys, kKeyLengths),
        width(builder.input_shape(kQueries)[-1]),
        heads(builder.attributes().integer("heads")),
        units(width / heads),
        causal(builder.attributes().flag("causal")),
        drops(builder.attributes().flag("drops")),
        stream(builder.attributes().integer("stream")),
        skipped(skipped_draws(builder.attributes())),
        precision(builder.precision()),
        outputs(builder.instruction().outputs) {
    for (std::size_t i = 0; i < builder.input_count(); ++i) inputs.push_back(builder.input(i));
  }

  /// A tile's scratch has that of a product, two arrays of packed keys, and three blocks.
  std::size_t scratch_bytes() const {
    return gemm_scratch_bytes(precision) +
           (2 * units + 3 * kQueriesInBlock) * round_up(keys.time, kMaxLanes) * sizeof(float);
  }

  AttentionSide queries;
  AttentionSide keys;
  std::int64_t width;
  std::int64_t heads;
  std::int64_t units;
  bool causal;
  bool drops;
  std::uint64_t stream;
  std::int64_t skipped;
  Precision precision;
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
};

class Head {
 public:
  Head(const AttentionSetup& setup, const Frame& frame, std::int64_t tile)
      : setup_(setup),
        frame_(frame),
        tile_(tile),
        queries_(frame.data<StepRange>(setup.queries.ranges)[tile / setup.heads]),
        keys_(frame.data<StepRange>(setup.keys.ranges)[tile / setup.heads]),
        blocks_(Pieces::even(keys_.length > 0 ? queries_.length : 0, kQueriesInBlock, kGemmRows)) {
    const std::int64_t stride = round_up(keys_.length, kMaxLanes);
    packed_keys_ = reinterpret_cast<float*>(frame.scratch + gemm_scratch_bytes(setup.precision));
    packed_values_ = packed_keys_ + setup.units * stride;
    shares_ = packed_values_ + setup.units * stride;
    draws_ = shares_ + blocks_.size * stride;
    gradient_ = draws_ + blocks_.size * stride;
  }

  void forward() const {
    clear(0, queries_, blocks_.total);
    pack_transposed(kKeys, packed_keys_);
    for (std::int64_t index = 0; index < blocks_.count(); ++index) {
      const std::int64_t first = blocks_.first(index);
      const ScoreBlock block =
          find_shares(first, blocks_.length(index),
                      ahead(index, setup_.inputs[kQueries], setup_.inputs[kKeys]));
      drop(block, shares_);
      mix(block, shares_, input(kValues, keys_), output(0, queries_, first),
          ahead(index, setup_.outputs[0], setup_.inputs[kValues]));
    }
  }

  void backward() const {
    clear(kQueries, queries_, blocks_.total);
    clear(kKeys, keys_, 0);
    clear(kValues, keys_, 0);
    pack_transposed(kKeys, packed_keys_);
    pack_transposed(kValues, packed_values_);
    for (std::int64_t index = 0; index < blocks_.count(); ++index) {
      const std::int64_t first = blocks_.first(index);
      const ScoreBlock block = find_shares(first, blocks_.length(index));
      const float* given = input(kResultGradient, queries_, first);
      score(block, given, packed_values_, gradient_);
      drop(block, gradient_);
      gradient_of_scores(block, shares_, gradient_);
      mix(block, gradient_, input(kKeys, keys_), output(kQueries, queries_, first));
      add_for_keys(block, gradient_, input(kQueries, queries_, first), output(kKeys, keys_));
      drop(block, shares_);
      add_for_keys(block, shares_, given, output(kValues, keys_));
    }
  }

 private:
  std::int64_t offset(const StepRange& range, std::int64_t step) const {
    return (range.first + step) * setup_.width + tile_ % setup_.heads * setup_.units;
  }
  const float* input(AttentionInput which, const StepRange& range, std::int64_t step = 0) const {
    return frame_.data(setup_.inputs[which]) + offset(range, step);
  }
  float* output(std::size_t which, const StepRange& range, std::int64_t step = 0) const {
    return frame_.data(setup_.outputs[which]) + offset(range, step);
  }

  /// A block's part of the next sequence, in an array of each side. A head's columns are scattered
  /// and slow to read, so the heads of one sequence fetch whole rows for those of the next.
  Upcoming ahead(std::int64_t block, Buffer of_queries, Buffer of_keys) const {
    Upcoming found;
    const std::int64_t sequence = tile_ / setup_.heads + 1;
    if (sequence == setup_.queries.sequences) return found;
    const std::int64_t parts = setup_.heads * blocks_.count();
    const std::int64_t part = tile_ % setup_.heads * blocks_.count() + block;
    const auto add = [&](Buffer buffer, const AttentionSide& side) {
      const StepRange& next = frame_.data<StepRange>(side.ranges)[sequence];
      const std::int64_t elements = next.length * setup_.width / parts;
      found.add(frame_.data(buffer) + next.first * setup_.width + part * elements,
                elements * std::int64_t{sizeof(float)});
    };
    add(of_queries, setup_.queries);
    add(of_keys, setup_.keys);
    return found;
  }

  void clear(std::size_t which, const StepRange& range, std::int64_t first) const {
    for (std::int64_t step = first; step < range.room; ++step)
      std::fill_n(output(which, range, step), setup_.units, 0.0F);
  }

  void pack_transposed(AttentionInput which, float* to) const {
    if (blocks_.total > 0)
      pack_columns({input(which, keys_), setup_.units, keys_.length, 1, setup_.width}, to,
                   setup_.precision);
  }

  void multiply(const Gemm& product, const Upcoming& upcoming = {}) const {
    gemm(product, upcoming, reinterpret_cast<float*>(frame_.scratch), setup_.precision);
  }

  /// For each query and key, the product of a row of `steps` and a column of `packed`.
  void score(const ScoreBlock& block, const float* steps, const float* packed, float* to,
             const Upcoming& upcoming = {}) const {
    multiply({block.queries, block.keys, setup_.units, steps, setup_.width, 1, packed, 0, to,
              block.stride, false, true},
             upcoming);
  }

  /// For each query, the sum of the keys' `steps` under its `weights`.
  void mix(const ScoreBlock& block, const float* weights, const float* steps, float* to,
           const Upcoming& upcoming = {}) const {
    multiply({block.queries, setup_.units, block.keys, weights, block.stride, 1, steps,
              setup_.width, to, setup_.width},
             upcoming);
  }

  /// For each key, adds the queries' `steps` under its `weights`.
  void add_for_keys(const ScoreBlock& block, const float* weights, const float* steps,
                    float* to) const {
    multiply({block.keys, setup_.units, block.queries, weights, 1, block.stride, steps,
              setup_.width, to, setup_.width, true});
  }

  /// Also makes the block's draws, which are those of an array [batch, heads, queries, keys].
  ScoreBlock find_shares(std::int64_t first, std::int64_t count,
                         const Upcoming& upcoming = {}) const {
    const std::int64_t keys = setup_.causal
                                  ? std::min(keys_.length, round_up(first + count, kGemmColumns))
                                  : keys_.length;
    const ScoreBlock block{count, keys, round_up(keys, kMaxLanes), setup_.causal ? first + 1 : keys,
                           1 / std::sqrt(static_cast<float>(setup_.units))};
    score(block, input(kQueries, queries_, first), packed_keys_, shares_, upcoming);
    softmax_of_scores(block, shares_);
    if (!setup_.drops) return block;
    const std::uint64_t key = derive_key(frame_.invocation.seed, setup_.stream);
    for (std::int64_t query = 0; query < count; ++query) {
      draw_uniform(
          key, frame_.invocation.draw,
          setup_.skipped + (tile_ * setup_.queries.time + first + query) * setup_.keys.time, keys,
          draws_ + query * block.stride);
    }
    return block;
  }

  void drop(const ScoreBlock& block, float* weights) const {
    if (setup_.drops)
      drop_weights(block, draws_, *frame_.data(setup_.inputs[kDropoutRate]), weights);
  }

  const AttentionSetup& setup_;
  const Frame& frame_;
  std::int64_t tile_;
  StepRange queries_;
  StepRange keys_;
  Pieces blocks_;
  float* packed_keys_;
  float* packed_values_;
  float* shares_;
  float* draws_;
  float* gradient_;
};

}  // namespace

void build_attention(KernelBuilder& builder) {
  const auto setup = std::make_shared<const AttentionSetup>(builder);
  builder.add({.run = [setup](const Frame& frame, std::int64_t) {
    setup->queries.find_ranges(frame);
    setup->keys.find_ranges(frame);
  }});
  const auto pass = builder.op() == Op::attention ? &Head::forward : &Head::backward;
  const double scores =
      static_cast<double>(setup->queries.rows) * static_cast<double>(setup->keys.time);
  builder.add({.tiles = setup->queries.sequences * setup->heads,
               .cycles = scores * (static_cast<double>(2 * setup->width) / kProductsPerCycle +
                                   static_cast<double>(2 * setup->heads)),
               .scratch_bytes = setup->scratch_bytes(),
               .run = [setup, pass](const Frame& frame, std::int64_t tile) {
                 (Head(*setup, frame, tile).*pass)();
               }});
}

}  // namespace covey::cpu
