#include <algorithm>
#include <cmath>

#include "graph/ops/attention.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/reference.h"

namespace covey::test {
namespace {

using Lengths = std::vector<int>;

Value constant_beside(const Value& value, const Lengths& numbers) {
  return numbers.empty() ? Value() : value.graph().constant(Tensor({std::ssize(numbers)}, numbers));
}

struct AttentionCase {
  Shape queries;
  std::int64_t keys;
  std::int64_t heads;
  Lengths lengths = {};
  Lengths key_lengths = {};
  bool causal = false;
};

double attended(const AttentionCase& own, const Arrays& a, const Index& at) {
  const std::int64_t row = at[0];
  if (!own.lengths.empty() && at[1] >= own.lengths[row]) return 0;
  std::int64_t seen = own.key_lengths.empty() ? own.keys : own.key_lengths[row];
  if (own.causal) seen = std::min(seen, at[1] + 1);
  const std::int64_t units = own.queries[2] / own.heads;
  Numbers scores(seen);
  for (std::int64_t key = 0; key < seen; ++key) {
    for (std::int64_t unit = at[2] / units * units; unit < (at[2] / units + 1) * units; ++unit)
      scores[key] += a[0].at({row, at[1], unit}) * a[1].at({row, key, unit}) / std::sqrt(units);
  }
  double mixed = 0;
  double weights = 0;
  for (std::int64_t key = 0; key < seen; ++key) {
    const double weight = std::exp(scores[key] - largest(scores));
    mixed += weight * a[2].at({row, key, at[2]});
    weights += weight;
  }
  return seen == 0 ? 0 : mixed / weights;
}

OpCase attention_case(const std::string& name, const AttentionCase& own) {
  const Shape memory = own.queries.with(1, own.keys);
  return {name,
          {own.queries, memory, memory},
          [=](const Values& v) {
            return attend({v[0], v[1], v[2], constant_beside(v[0], own.lengths),
                           constant_beside(v[0], own.key_lengths), own.heads, own.causal});
          },
          [=](const Arrays& a) {
            return tabulate(own.queries, [&](const Index& at) { return attended(own, a, at); });
          },
          -1,
          1,
          true,
          1e-5};
}

OpCase standardize_case(const std::string& name, const Shape& shape) {
  return {name,
          {shape},
          [](const Values& v) { return standardize(v[0], 1e-3); },
          [=](const Arrays& a) {
            const int last = shape.rank() - 1;
            const Array centred = elementwise(shape, {a[0], reduced(a[0], {last}, average)},
                                              [](const Numbers& n) { return n[0] - n[1]; });
            const Array squares = elementwise(shape, {centred}, [](const Numbers& n) {
              return static_cast<float>(n[0] * n[0]) < HUGE_VALF ? n[0] * n[0] : HUGE_VAL;
            });
            return elementwise(shape, {centred, reduced(squares, {last}, average)},
                               [](const Numbers& n) { return n[0] / std::sqrt(n[1] + 1e-3); });
          },
          -2,
          2,
          true,
          1e-5};
}

OpCase label_loss_case(const std::string& name, std::int64_t classes, const Lengths& labels) {
  const std::int64_t rows = std::ssize(labels);
  return {name,
          {{rows, classes}},
          [=](const Values& v) { return label_loss(v[0], constant_beside(v[0], labels)); },
          [=](const Arrays& a) {
            return tabulate({rows}, [&](const Index& at) {
              Numbers row(a[0].values.begin() + at[0] * classes,
                          a[0].values.begin() + (at[0] + 1) * classes);
              const double top = largest(row);
              const double own = row[labels[at[0]]] - top;
              for (double& logit : row) logit = std::exp(logit - top);
              return std::log(total(row)) - own;
            });
          }};
}

}  // namespace

OpCases fused_cases() {
  const Lengths lengths = {2, 0, 5};
  return {attention_case("attention", {{2, 3, 6}, 4, 2}),
          attention_case("attention_padded", {{3, 5, 4}, 5, 2, lengths, lengths}),
          attention_case("attention_causal", {{3, 5, 3}, 5, 1, lengths, lengths, true}),
          attention_case("attention_to_memory", {{3, 2, 4}, 5, 4, {}, lengths}),
          attention_case("attention_long", {{1, 2, 2}, 70, 1}),
          standardize_case("standardize", {2, 3, 5}),
          standardize_case("standardize_wide", {2, 70}),
          label_loss_case("label_loss", 3, {2, 0, 1, 1}),
          label_loss_case("label_loss_wide", 70, {69, 3}),
          {"zero_padding",
           {{3, 5, 2}},
           [=](const Values& v) { return zero_padding(v[0], constant_beside(v[0], lengths)); },
           [=](const Arrays& a) {
             return tabulate({3, 5, 2}, [&](const Index& at) {
               return at[1] < lengths[at[0]] ? a[0].at(at) : 0;
             });
           }},
          {"put_rows",
           {{5, 3}, {2, 3}},
           [](const Values& v) { return put_rows(v[0], constant_beside(v[0], {3, 0}), v[1]); },
           [](const Arrays& a) {
             return tabulate({5, 3}, [&](const Index& at) {
               return at[0] % 3 == 0 ? a[1].at({at[0] == 3 ? 0 : 1, at[1]}) : a[0].at(at);
             });
           },
           -2,
           2,
           false}};
}

}  // namespace covey::test
