// An illegal address would break CUDA for the whole process, so every index is checked first.

#include <algorithm>

#include "backend/cuda/kernels/kernels.h"
#include "backend/refusals.h"

namespace covey::cuda {
namespace {

/// A kernel that has an input as `indices`, and that fails at one which is not below `limit`.
KernelSource with_indices(const KernelBuilder& builder, std::size_t input, std::int64_t limit) {
  KernelSource kernel;
  kernel.declare("indices", builder.input_array(input));
  kernel.explain = [buffer = builder.input(input), type = builder.input_type(input), limit](
                       const ReadBuffer& read, std::int64_t position) {
    refuse_index(read(buffer, type).values<std::int32_t>()[position], position, type.shape, limit);
  };
  return kernel;
}

/// A table as [outer, entries, inner].
Shape around_axis(const KernelBuilder& builder, const Shape& table) {
  const int axis = resolve_axis(builder.attributes().integer("axis"), table);
  return {table.slice(0, axis).size(), table[axis], table.slice(axis + 1).size()};
}

}  // namespace

void build_gather(KernelBuilder& builder) {
  const Shape table = around_axis(builder, builder.input_shape(0));
  KernelSource kernel = with_indices(builder, 1, table[1]);
  kernel.declare("table", builder.input_array(0));
  kernel.add(
      "const auto pick = [&](Index i) {{\n"
      "    const Index position = i / {0} % indices.size;\n"
      "    const int entry = indices[position];\n"
      "    const Index outer = i / {0} / indices.size;\n"
      "    return trial.accepts(entry, {1}, position) ? table[(outer * {1} + entry) * {0} + i % "
      "{0}] : 0;\n"
      "  }};",
      table[2], table[1]);
  builder.add_each(kernel, "pick(i)");
}

void build_gather_gradient(KernelBuilder& builder) {
  constexpr std::int64_t kMostParts = 64;
  KernelSource zeros;
  builder.add_each(zeros, "0.0F");

  const Shape table = around_axis(builder, builder.output_shape());
  const std::int64_t parts = std::min(table[1], kMostParts);
  KernelSource kernel = with_indices(builder, 1, table[1]);
  kernel.declare("gradient", builder.input_array(0));
  kernel.declare("table", builder.output_array());
  kernel.add("add_rows<{}, {}, {}, {}>(trial, block, gradient, indices, table);", table[0],
             table[1], table[2], parts);
  kernel.use_threads(table[0] * parts * table[2]);
  kernel.cost = static_cast<double>(parts * builder.input_shape(0).size());
  builder.add(kernel);
}

// Threads with equal ids write equal numbers.
void build_put_rows(KernelBuilder& builder) {
  if (!builder.in_place().contains(builder.output())) {
    KernelSource copy;
    copy.declare("earlier", builder.input_array(0));
    builder.add_each(copy, "earlier[i]");
  }
  const Shape& table = builder.output_shape();
  const std::int64_t count = builder.input_shape(2).size();
  KernelSource kernel = with_indices(builder, 1, table[0]);
  kernel.declare("rows", builder.input_array(2));
  kernel.declare("table", builder.output_array());
  kernel.add(
      "for_each<{0}>(block, [&](Index i) {{\n"
      "    const Index entry = indices[i / {1}];\n"
      "    if (trial.accepts(entry, {2}, i / {1})) table[entry * {1} + i % {1}] = rows[i];\n"
      "  }});",
      count, table.slice(1).size(), table[0]);
  kernel.use_threads(count);
  builder.add(kernel);
}

void build_take_along(KernelBuilder& builder) {
  const std::int64_t entries = builder.input_shape(0)[-1];
  KernelSource kernel = with_indices(builder, 1, entries);
  kernel.declare("table", builder.input_array(0));
  builder.add_each(
      kernel,
      fmt::format("trial.accepts(indices[i], {0}, i) ? table[i / {1} * {0} + indices[i]] : 0",
                  entries, builder.output_shape()[-1]));
}

// A thread has a row to itself, and goes through its indices in their order.
void build_take_along_gradient(KernelBuilder& builder) {
  KernelSource zeros;
  builder.add_each(zeros, "0.0F");

  const std::int64_t entries = builder.output_shape()[-1];
  const std::int64_t rows = builder.output_shape().size() / entries;
  KernelSource kernel = with_indices(builder, 1, entries);
  kernel.declare("gradient", builder.input_array(0));
  kernel.declare("table", builder.output_array());
  kernel.add(
      "for_each<{0}>(block, [&](Index row) {{\n"
      "    for (Index i = row * {1}; i < (row + 1) * {1}; ++i) {{\n"
      "      if (trial.accepts(indices[i], {2}, i)) table[row * {2} + indices[i]] += gradient[i];\n"
      "    }}\n"
      "  }});",
      rows, builder.input_shape(0)[-1], entries);
  kernel.use_threads(rows);
  kernel.cost = 8 * static_cast<double>(builder.input_shape(0).size());
  builder.add(kernel);
}

void build_require_32_bits(KernelBuilder& builder) {
  KernelSource kernel;
  kernel.declare("x", builder.input_array(0));
  kernel.declare("fits", builder.input_array(1));
  kernel.explain = [](const ReadBuffer&, std::int64_t position) { refuse_large_integer(position); };
  builder.add_each(kernel, "trial.accepts(fits[i] - 1, 1, i) ? x[i] : 0");
}

void build_one_hot(KernelBuilder& builder) {
  const std::int64_t depth = builder.output_shape()[-1];
  KernelSource kernel = with_indices(builder, 0, depth);
  builder.add_each(
      kernel,
      fmt::format("trial.accepts(indices[i / {0}], {0}, i / {0}) && indices[i / {0}] == i % {0}",
                  depth));
}

void build_find_keys(KernelBuilder& builder) {
  KernelSource kernel;
  kernel.declare("keys", builder.input_array(0));
  kernel.declare("wanted", builder.input_array(1));
  kernel.add(
      "const auto find = [&](Index i) {{\n"
      "    const Index place = lower_bound(keys, wanted[i]);\n"
      "    if (place < keys.size && keys[place] == wanted[i]) return place;\n"
      "    if ({}) trial.fail_at(i);\n"
      "    return keys.size;\n"
      "  }};",
      builder.attributes().flag("strict"));
  kernel.explain = [buffer = builder.input(1), type = builder.input_type(1)](
                       const ReadBuffer& read, std::int64_t position) {
    refuse_key(read(buffer, type).values<std::int32_t>()[position], position);
  };
  builder.add_each(kernel, "find(i)");
}

}  // namespace covey::cuda
