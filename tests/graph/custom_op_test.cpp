#include <stdexcept>

#include "support/samples.h"

namespace covey::test {
namespace {

using Tensors = std::vector<Tensor>;

Tensor times(const Tensor& x, double factor) {
  Numbers values = numbers(x);
  for (double& value : values) value *= factor;
  return Tensor(x.shape(), values);
}

CustomOp scaling(double factor, const std::string& name = "scale") {
  return CustomOp({name, [=](const Tensors& inputs) { return times(inputs[0], factor); },
                   [=](const Tensors&, const Tensor&, const Tensor& gradient) {
                     return Tensors{times(gradient, factor)};
                   }});
}

ModelFunction model_with(const std::function<Value(const Value&)>& op) {
  return [=](const Scope& scope, const Value& x) { return op(small_model(scope, x)); };
}

TEST(CustomOp, TakesSeveralInputsAndHasItsOwnShape) {
  const CustomOp pick(
      {.name = "pick",
       .forward = [](const Tensors& in) { return in[1].rows(static_cast<int>(in[0].item()), 1); },
       .backward =
           [](const Tensors& in, const Tensor&, const Tensor& gradient) {
             Tensor all(DType::f32, in[1].shape());
             all.mutable_values<float>()[static_cast<int>(in[0].item())] =
                 gradient.values<float>()[0];
             return Tensors{{}, all};
           },
       .shape = [](const std::vector<Shape>&) { return Shape{1}; }});
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {kAny});
  const Value picked = pick({graph.constant(2, DType::i32), x});
  EXPECT_EQ(picked.shape(), Shape{1});
  const Tensors found = Session(graph).run({{picked, gradients(sum(picked * 7), {x})[0]}},
                                           {{x, floats({4}, {5, 6, 7, 8})}});
  EXPECT_EQ(found[0].item(), 7);
  EXPECT_EQ(numbers(found[1]), (Numbers{0, 0, 7, 0}));
}

TEST(CustomOp, TrialsWithEqualPlansAndNamesKeepTheirOwnFunctions) {
  const Results results = fit({{.model = model_with(scaling(2))},
                               {.model = model_with(scaling(4))},
                               {.model = model_with([](const Value& x) { return x * 2; })},
                               {.model = model_with([](const Value& x) { return x * 4; })}},
                              banded(100));
  const Tensor x = banded_images(5).at("x");
  for (const int i : {0, 1}) {
    EXPECT_TRUE(same_bits(results[i].model().weights(), results[i + 2].model().weights()));
    EXPECT_EQ(numbers(results[i].model().predict(x)), numbers(results[i + 2].model().predict(x)));
  }
}

TEST(CustomOp, IsSavedByNameAndHandedToLoad) {
  const Folder folder;
  const Model model = fit({{.model = model_with(scaling(2))}}, banded(50))[0].model();
  model.save(folder.path());
  EXPECT_ERROR(DataError, load(folder.path()),
               "uses the custom op \"scale\"; load it with that among custom_ops");
  const Tensor x = banded_images(5).at("x");
  EXPECT_EQ(numbers(load(folder.path(), {{scaling(3, "other"), scaling(2)}}).predict(x)),
            numbers(model.predict(x)));

  const auto twice = [](const Value& y) { return scaling(2)(scaling(3)(y)); };
  EXPECT_ERROR(ArgumentError,
               fit({{.model = model_with(twice)}}, banded(50))[0].model().save(folder.path()),
               "two of its custom ops are named \"scale\"");
  EXPECT_NO_THROW(load(folder.path(), {{scaling(2)}}));
}

TEST(CustomOp, WhatGoesWrongIsNamedAndChangesNoVariable) {
  const Graph graph;
  const Variable w = graph.scope().variable("w", {2}, nn::ones());
  const Session session(graph);
  const auto run = [&](const std::function<Tensor(const Tensors&)>& forward) {
    const Value y =
        nn::layer(graph.scope("mine"), "mine", [&] { return CustomOp({"odd", forward})(w * 2); });
    session.run({.outputs = {y}, .updates = {{{{w, w + 1}}}}});
  };
  EXPECT_ERROR(ShapeError, run([](const Tensors&) { return Tensor(DType::f32, {3}); }),
               "mine: odd: what forward returns has shape [3], but must have [2]");
  EXPECT_THROW(run([](const Tensors&) -> Tensor { throw std::range_error("mine"); }),
               std::range_error);
  EXPECT_ERROR(ArgumentError, run([&](const Tensors&) { return session.get(w); }),
               "the session cannot be used by a function that it has called");
  EXPECT_EQ(numbers(session.get(w)), (Numbers{1, 1}));

  const CustomOp forward_only({"odd", [](const Tensors& inputs) { return inputs[0]; }});
  EXPECT_ERROR(ArgumentError, gradients(sum(forward_only(w)), {w}), "odd has no backward function");
  EXPECT_ERROR(ArgumentError, forward_only(std::vector<Value>()), "needs an input");
  EXPECT_ERROR(ArgumentError, CustomOp({.name = "odd"}), "needs a name and a forward function");
}

}  // namespace
}  // namespace covey::test
