#include <algorithm>
#include <cstring>

#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/simd/reduce.h"
#include "backend/cpu/simd/rows.h"
#include "backend/refusals.h"
#include "base/integers.h"

namespace covey::cpu {
namespace {

struct IndexArray {
  IndexArray(const KernelBuilder& builder, std::size_t input)
      : buffer(builder.input(input)), shape(builder.input_shape(input)) {}

  std::int64_t checked(const Frame& frame, std::int64_t position, std::int64_t limit) const {
    const std::int64_t index = frame.data<std::int32_t>(buffer)[position];
    if (index < 0 || index >= limit) refuse_index(index, position, shape, limit);
    return index;
  }

  Buffer buffer;
  Shape shape;
};

/// A table seen as [outer, entries, inner], of which `count` entries are picked.
struct Lookup {
  Lookup(const KernelBuilder& builder, const Shape& table)
      : indices(builder, 1), count(builder.input_shape(1).size()) {
    const int axis = resolve_axis(builder.attributes().integer("axis"), table);
    outer = table.slice(0, axis).size();
    entries = table[axis];
    inner = table.slice(axis + 1).size();
  }

  IndexArray indices;
  std::int64_t count;
  std::int64_t outer;
  std::int64_t entries;
  std::int64_t inner;
};

}  // namespace

void build_gather(KernelBuilder& builder) {
  const Lookup lookup(builder, builder.input_shape(0));
  const std::size_t bytes = lookup.inner * size_of(builder.input_dtype());
  const auto run = [=, table = builder.input(0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t unit = first; unit < end; ++unit) {
      const std::int64_t entry = unit / lookup.count * lookup.entries +
                                 lookup.indices.checked(frame, unit % lookup.count, lookup.entries);
      std::memcpy(frame.data<std::byte>(to) + unit * bytes,
                  frame.data<std::byte>(table) + entry * bytes, bytes);
    }
  };
  builder.add_loop(lookup.outer * lookup.count, lookup.inner, 1, run);
}

// Each tile owns some of the table's entries and goes through all indices for them, so an entry's
// gradients are added in the order of the indices.
void build_gather_gradient(KernelBuilder& builder) {
  constexpr std::int64_t kMostParts = 16;
  const Lookup lookup(builder, builder.output_shape());
  const Pieces parts =
      Pieces::even(lookup.entries,
                   std::max(kTileElements / lookup.inner, divide_up(lookup.entries, kMostParts)));
  const auto run = [=, from = builder.input(0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t unit = first; unit < end; ++unit) {
      const std::int64_t part = unit % parts.count();
      const float* gradient = frame.data(from) + unit / parts.count() * lookup.count * lookup.inner;
      float* table = frame.data(to) + unit / parts.count() * lookup.entries * lookup.inner;
      std::fill_n(table + parts.first(part) * lookup.inner, parts.length(part) * lookup.inner,
                  0.0F);
      for (std::int64_t i = 0; i < lookup.count; ++i) {
        const std::int64_t entry = lookup.indices.checked(frame, i, lookup.entries);
        if (entry < parts.first(part) || entry >= parts.end(part)) continue;
        accumulate(gradient + i * lookup.inner, lookup.inner, table + entry * lookup.inner);
      }
    }
  };
  builder.add_loop(lookup.outer * parts.count(), parts.size * lookup.inner, 1, run);
}

// In one tile, since ids may repeat.
void build_put_rows(KernelBuilder& builder) {
  const Shape& shape = builder.output_shape();
  const std::int64_t inner = shape.slice(1).size();
  const auto run = [=, ids = IndexArray(builder, 1), from = builder.input(0),
                    rows = builder.input(2),
                    to = builder.output()](const Frame& frame, std::int64_t) {
    float* table = frame.data(to);
    if (table != frame.data(from)) std::copy_n(frame.data(from), shape.size(), table);
    for (std::int64_t i = 0; i < ids.shape[0]; ++i) {
      std::copy_n(frame.data(rows) + i * inner, inner,
                  table + ids.checked(frame, i, shape[0]) * inner);
    }
  };
  builder.add({.run = run});
}

void build_label_loss(KernelBuilder& builder) {
  const std::int64_t classes = builder.input_shape(0)[-1];
  const Pieces rows = Pieces::even(builder.input_shape(1).size(), kTileElements / classes);
  const bool is_gradient = builder.op() == Op::label_loss_gradient;
  const auto run = [=, labels = IndexArray(builder, 1), logits = builder.input(0),
                    gradient = builder.input(is_gradient ? 2 : 0),
                    to = builder.output()](const Frame& frame, std::int64_t tile) {
    const std::int64_t first = rows.first(tile);
    float* row =
        is_gradient ? frame.data(to) + first * classes : reinterpret_cast<float*>(frame.scratch);
    softmax_rows(frame.data(logits) + first * classes, rows.length(tile), classes, !is_gradient,
                 row);
    for (std::int64_t i = first; i < rows.end(tile); ++i, row += classes) {
      float& of_label = row[labels.checked(frame, i, classes)];
      if (is_gradient) {
        of_label -= 1;
        scale_row(row, classes, frame.data(gradient)[i]);
      } else {
        frame.data(to)[i] = -of_label;
      }
    }
  };
  builder.add({.tiles = rows.count(),
               .cycles = static_cast<double>(2 * rows.total * classes),
               .scratch_bytes = is_gradient ? 0 : rows.size * classes * sizeof(float),
               .run = run});
}

void build_take_along(KernelBuilder& builder) {
  const std::int64_t entries = builder.input_shape(0)[-1];
  const std::int64_t count = builder.output_shape()[-1];
  const std::size_t bytes = size_of(builder.input_dtype());
  const auto run = [=, indices = IndexArray(builder, 1), table = builder.input(0),
                    to = builder.output()](const Frame& frame, std::int64_t first,
                                           std::int64_t end) {
    for (std::int64_t i = first * count; i < end * count; ++i) {
      const std::int64_t entry = i / count * entries + indices.checked(frame, i, entries);
      std::memcpy(frame.data<std::byte>(to) + i * bytes,
                  frame.data<std::byte>(table) + entry * bytes, bytes);
    }
  };
  builder.add_loop(builder.output_shape().size() / count, count, 4, run);
}

void build_take_along_gradient(KernelBuilder& builder) {
  const std::int64_t entries = builder.output_shape()[-1];
  const std::int64_t count = builder.input_shape(0)[-1];
  const auto run = [=, indices = IndexArray(builder, 1), from = builder.input(0),
                    to = builder.output()](const Frame& frame, std::int64_t first,
                                           std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) {
      float* table = frame.data(to) + row * entries;
      std::fill_n(table, entries, 0.0F);
      for (std::int64_t i = row * count; i < (row + 1) * count; ++i)
        table[indices.checked(frame, i, entries)] += frame.data(from)[i];
    }
  };
  builder.add_loop(builder.output_shape().size() / entries, entries + count, 2, run);
}

void build_require_32_bits(KernelBuilder& builder) {
  const auto run = [from = builder.input(0), fits = builder.input(1), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) {
      if (!frame.data<bool>(fits)[i]) refuse_large_integer(i);
      frame.data<std::int32_t>(to)[i] = frame.data<std::int32_t>(from)[i];
    }
  };
  builder.add_loop(builder.output_shape().size(), 1, 1, run);
}

void build_one_hot(KernelBuilder& builder) {
  const std::int64_t depth = builder.output_shape()[-1];
  const auto run = [=, indices = IndexArray(builder, 0), to = builder.output()](
                       const Frame& frame, std::int64_t first, std::int64_t end) {
    bool* flags = frame.data<bool>(to);
    std::fill(flags + first * depth, flags + end * depth, false);
    for (std::int64_t i = first; i < end; ++i)
      flags[i * depth + indices.checked(frame, i, depth)] = true;
  };
  builder.add_loop(builder.input_shape(0).size(), depth, 0.1, run);
}

}  // namespace covey::cpu
