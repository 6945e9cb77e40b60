#include <cmath>

#include "graph/ops/reference.h"

namespace covey::test {
namespace {

struct Sizes {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  Shape batch_of_a = {};
  Shape batch_of_b = {};
  Shape batch = {};
};

Array multiplied(const Arrays& a, const Sizes& sizes, MatmulOptions options) {
  return tabulate(sizes.batch.joined({sizes.rows, sizes.columns}), [&](const Index& index) {
    const std::size_t last = index.size() - 1;
    Index left = index;
    Index right = index;
    left[options.transpose_a ? last : last - 1] = index[last - 1];
    right[options.transpose_b ? last - 1 : last] = index[last];
    double sum = 0;
    for (std::int64_t k = 0; k < sizes.depth; ++k) {
      left[options.transpose_a ? last - 1 : last] = right[options.transpose_b ? last : last - 1] =
          k;
      sum += a[0].at(left) * a[1].at(right);
    }
    return sum;
  });
}

OpCase product(const std::string& name, const Sizes& sizes, MatmulOptions options) {
  const auto& [rows, depth, columns, batch_of_a, batch_of_b, batch] = sizes;
  return {
      "matmul_" + name + (options.transpose_a ? "_t" : "_n") + (options.transpose_b ? "t" : "n"),
      {batch_of_a.joined(options.transpose_a ? Shape{depth, rows} : Shape{rows, depth}),
       batch_of_b.joined(options.transpose_b ? Shape{columns, depth} : Shape{depth, columns})},
      [=](const Values& v) { return matmul(v[0], v[1], options); },
      [=](const Arrays& a) { return multiplied(a, sizes, options); },
      -1,
      1,
      true,
      1e-5};
}

/// A dense layer, whose bias and activation run on each tile of the product.
OpCase fused(const std::string& name, const Sizes& sizes) {
  return {"matmul_fused_" + name,
          {{sizes.rows, sizes.depth}, {sizes.depth, sizes.columns}, {sizes.columns}},
          [](const Values& v) { return tanh(matmul(v[0], v[1]) + v[2]); },
          [=](const Arrays& a) {
            return elementwise({sizes.rows, sizes.columns}, {multiplied(a, sizes, {}), a[2]},
                               [](const Numbers& x) { return std::tanh(x[0] + x[1]); });
          },
          -0.5,
          0.5,
          true,
          1e-5};
}

}  // namespace

OpCases product_cases() {
  const std::vector<std::pair<std::string, Sizes>> sizes = {
      {"single", {1, 1, 1}},
      {"odd", {7, 5, 19}},
      {"deep", {3, 261, 5}},
      {"wide", {2, 40, 83}},
      {"no_depth", {3, 0, 5}},
      {"no_rows", {0, 3, 5}},
      {"batched", {5, 3, 7, {2, 1}, {3}, {2, 3}}},
      {"one_matrix_for_a_batch", {5, 3, 7, {2, 3}, {}, {2, 3}}}};
  OpCases cases = {fused("in_column_tiles", {23, 131, 391}), fused("in_row_tiles", {263, 3, 70}),
                   fused("in_both", {50, 2, 1101})};
  for (const auto& [name, each] : sizes) {
    for (const MatmulOptions options :
         {MatmulOptions{false, false}, {false, true}, {true, false}, {true, true}}) {
      cases.push_back(product(name, each, options));
    }
  }
  return cases;
}

}  // namespace covey::test
