#include <array>

#include "graph/ops/internal_ops.h"
#include "graph/ops/reference.h"

namespace covey::test {
namespace {

/// An op whose element at each index is the input's at `source(index)`.
OpCase moving(const std::string& name, const Shape& from, const Shape& to,
              const std::function<Value(const Value&)>& op,
              const std::function<Index(const Index&)>& source) {
  return {name,
          {from},
          [=](const Values& v) { return op(v[0]); },
          [=](const Arrays& a) {
            return tabulate(to, [&](const Index& i) { return a[0].at(source(i)); });
          }};
}

OpCase reshaping(const std::string& name, const Shape& from, const Shape& to,
                 const std::function<Value(const Value&)>& op) {
  return {name,
          {from},
          [=](const Values& v) { return op(v[0]); },
          [=](const Arrays& a) { return Array{to, a[0].values}; }};
}

constexpr std::array kPicks = {4, 0, 4, 6, 1, 4};

Value picks(const Value& beside) {
  return beside.graph().constant(Tensor({2, 3}, std::vector(kPicks.begin(), kPicks.end())));
}

OpCases reordering_cases() {
  return {
      reshaping("reshape", {3, 4, 5}, {6, 10},
                [](const Value& x) { return reshape(x, {kAny, 10}); }),
      reshaping("flatten", {3, 4, 5}, {3, 20}, [](const Value& x) { return flatten(x); }),
      reshaping("expand_and_squeeze", {3, 1, 5}, {3, 5, 1},
                [](const Value& x) { return expand_dims(squeeze(x, 1), -1); }),
      reshaping("merge_and_split_rows", {3, 4, 6}, {3, 4, 2, 3},
                [](const Value& x) { return split_rows(reshape(merge_rows(x), {kAny, 2, 3}), x); }),
      reshaping("custom", {3, 5}, {3, 5},
                [](const Value& x) {
                  return CustomOp({"identity", [](const auto& inputs) { return inputs[0]; },
                                   [](const auto&, const Tensor&, const Tensor& gradient) {
                                     return std::vector{gradient};
                                   }})(x);
                }),
      reshaping("same_shape", {3, 5}, {3, 5}, [](const Value& x) { return same_shape(x, x); }),
      moving(
          "broadcast_to", {3, 1}, {2, 3, 19},
          [](const Value& x) { return broadcast_to(x, {2, 3, 19}); },
          [](const Index& i) { return i; }),
      moving(
          "transpose_matrix", {37, 21}, {21, 37}, [](const Value& x) { return transpose(x); },
          [](const Index& i) { return Index{i[1], i[0]}; }),
      moving(
          "transpose_large", {131, 259}, {259, 131}, [](const Value& x) { return transpose(x); },
          [](const Index& i) { return Index{i[1], i[0]}; }),
      moving(
          "transpose_to_channels_first", {2, 3, 5, 7}, {2, 7, 3, 5},
          [](const Value& x) { return transpose(x, {0, -1, 1, 2}); },
          [](const Index& i) { return Index{i[0], i[2], i[3], i[1]}; }),
      moving(
          "transpose_rows", {3, 5, 7}, {5, 3, 7},
          [](const Value& x) { return transpose(x, {1, 0, 2}); },
          [](const Index& i) { return Index{i[1], i[0], i[2]}; }),
      moving(
          "slice", {5, 19}, {3, 19}, [](const Value& x) { return slice(x, 0, 1, -1); },
          [](const Index& i) { return Index{i[0] + 1, i[1]}; }),
      moving(
          "slice_with_a_step", {5, 19}, {5, 4},
          [](const Value& x) { return slice(x, -1, -10, 100, 3); },
          [](const Index& i) { return Index{i[0], 9 + 3 * i[1]}; }),
      moving(
          "slice_of_nothing", {5, 19}, {5, 0}, [](const Value& x) { return slice(x, 1, 7, 3); },
          [](const Index& i) { return i; }),
      moving(
          "gather_rows", {7, 19}, {2, 3, 19}, [](const Value& x) { return gather(x, picks(x)); },
          [](const Index& i) { return Index{kPicks[3 * i[0] + i[1]], i[2]}; }),
      moving(
          "gather_columns", {5, 7}, {5, 2, 3},
          [](const Value& x) { return gather(x, picks(x), -1); },
          [](const Index& i) { return Index{i[0], kPicks[3 * i[1] + i[2]]}; }),
      moving(
          "gather_wide_rows", {7, 6007}, {2, 3, 6007},
          [](const Value& x) { return gather(x, picks(x)); },
          [](const Index& i) { return Index{kPicks[3 * i[0] + i[1]], i[2]}; }),
  };
}

}  // namespace

OpCases movement_cases() {
  OpCases cases = reordering_cases();
  cases.push_back({"concat_columns",
                   {{3, 5}, {3, 0}, {3, 19}},
                   [](const Values& v) { return concat(v, -1); },
                   [](const Arrays& a) {
                     return tabulate({3, 24}, [&](const Index& i) {
                       return i[1] < 5 ? a[0].at(i) : a[2].at({i[0], i[1] - 5});
                     });
                   }});
  cases.push_back({"concat_rows",
                   {{3, 5}, {2, 5}},
                   [](const Values& v) { return concat(v, 0); },
                   [](const Arrays& a) {
                     return tabulate({5, 5}, [&](const Index& i) {
                       return i[0] < 3 ? a[0].at(i) : a[1].at({i[0] - 3, i[1]});
                     });
                   }});
  cases.push_back({"pad",
                   {{3, 5}},
                   [](const Values& v) { return pad(v[0], {{1, 0}, {2, 3}}, 9); },
                   [](const Arrays& a) {
                     return tabulate({4, 10}, [&](const Index& i) {
                       return i[0] >= 1 && i[1] >= 2 && i[1] < 7 ? a[0].at({i[0] - 1, i[1] - 2})
                                                                 : 9;
                     });
                   }});
  cases.push_back({"one_hot",
                   {{2, 3, 7}},
                   [](const Values& v) { return v[0] + one_hot(picks(v[0]), 7); },
                   [](const Arrays& a) {
                     return tabulate({2, 3, 7}, [&](const Index& i) {
                       return a[0].at(i) + (kPicks[3 * i[0] + i[1]] == i[2] ? 1 : 0);
                     });
                   }});
  cases.push_back({"lookup",
                   {{2, 3}},
                   [](const Values& v) {
                     const LookupTable table(Tensor({3}, {6, 0, 4}), floats({3}, {60, 0, 40}),
                                             {.fallback = 10});
                     return v[0] + table.lookup(picks(v[0]));
                   },
                   [](const Arrays& a) {
                     return tabulate({2, 3}, [&](const Index& i) {
                       return a[0].at(i) + 10 * kPicks[3 * i[0] + i[1]];
                     });
                   }});
  cases.push_back({"moving_booleans",
                   {{5, 19}},
                   [](const Values& v) {
                     return gather(pad(transpose(v[0] > 0), {{0, 0}, {1, 1}}, 1), picks(v[0]), 1);
                   },
                   [](const Arrays& a) {
                     return tabulate({19, 2, 3}, [&](const Index& i) {
                       const int row = kPicks[3 * i[1] + i[2]] - 1;
                       return row < 0 || row > 4 || a[0].at({row, i[0]}) > 0;
                     });
                   },
                   -2,
                   2,
                   false});
  return cases;
}

}  // namespace covey::test
