// Losses and metrics.

#include <algorithm>

#include "keywords.h"

namespace covey::python {
namespace {

void bind_losses(nb::module_& nn) {
  bind_record<nn::CrossEntropy>(nn, "CrossEntropy", "A trial's loss: see cross_entropy.");
  bind_record<nn::SequenceCrossEntropy>(
      nn, "SequenceCrossEntropy",
      "A trial's loss: see sequence_cross_entropy. It and the metrics leave out the steps\n"
      "past the sequence_length of x.");
  bind_record<nn::BinaryCrossEntropy>(nn, "BinaryCrossEntropy",
                                      "A trial's loss: see binary_cross_entropy.");
  bind_record<nn::SquaredError>(nn, "SquaredError", "A trial's loss: see squared_error.");
  bind_record<nn::AbsoluteError>(nn, "AbsoluteError", "A trial's loss: see absolute_error.");
  bind_record<nn::QuantileLoss>(nn, "QuantileLoss",
                                "A trial's loss: see quantile_loss. It takes one target.");
  bind_record<nn::HuberLoss>(nn, "HuberLoss", "A trial's loss: see huber_loss.");
  bind_record<nn::FocalLoss>(nn, "FocalLoss", "A trial's loss: see focal_loss.");
  bind_record<nn::BinaryFocalLoss>(nn, "BinaryFocalLoss", "A trial's loss: see binary_focal_loss.");

  define(nn, "huber_loss", nn::huber_loss,
         "The mean of half the squared error, which beyond `delta` grows only linearly.",
         "outputs"_a, "targets"_a);
  define(nn, "focal_loss", nn::focal_loss,
         "cross_entropy with each class's term times (1 - its probability) ** gamma.", "logits"_a,
         "targets"_a);
  define(nn, "binary_focal_loss", nn::binary_focal_loss,
         "The same for binary_cross_entropy. The usual alpha is class_weights=(1 - alpha, alpha).",
         "logits"_a, "targets"_a);
  nn.def(
      "sample_losses",
      [](const nn::Loss& loss, const Value& outputs, const Value& targets,
         const std::optional<Value>& lengths) {
        return nn::sample_losses(loss, outputs, targets, lengths.value_or(Value()));
      },
      "loss"_a, "outputs"_a, "targets"_a, "lengths"_a = nb::none(),
      "A loss such as CrossEntropy() for each sample, as [batch]: the mean over its outputs, "
      "pixels or steps.");
  define(nn, "quantile_loss", nn::quantile_loss,
         "The mean pinball loss of outputs [batch, quantiles] against targets [batch, 1].",
         "outputs"_a, "targets"_a);
  define(nn, "cross_entropy", nn::cross_entropy,
         "The mean cross-entropy over the last axis, against i32 labels without that axis or f32 "
         "probabilities with it.",
         "logits"_a, "targets"_a);
  define(nn, "sequence_cross_entropy", nn::sequence_cross_entropy,
         "cross_entropy of [batch, time, classes], as the mean over the steps within each row's "
         "length.",
         "logits"_a, "targets"_a, "lengths"_a);
  define(
      nn, "binary_cross_entropy", nn::binary_cross_entropy,
      "The mean cross-entropy of each logit against a target from 0 to 1. The weights are of class "
      "0 and class 1.",
      "logits"_a, "targets"_a);
  nn.def("squared_error", nn::squared_error, "outputs"_a, "targets"_a,
         "The mean squared error. The shapes must be equal.");
  nn.def("absolute_error", nn::absolute_error, "outputs"_a, "targets"_a,
         "The mean absolute error. The shapes must be equal.");
}

void bind_metrics(nb::module_& nn) {
  bind_enum<nn::Goal>(nn, "Goal", "Which way a metric is better.");
  nb::class_<nn::Metric>(
      nn, "Metric",
      "A score over a whole data set, which does not depend on how that is cut into batches.")
      .def_ro("values", &nn::Metric::values, "What to compute for each batch, and give to a Meter.")
      .def_ro("goal", &nn::Metric::goal, "Which way it is better.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"goal", "values"}); });
  nb::class_<nn::Meter>(nn, "Meter", "Puts a metric together in a loop of your own.")
      .def(nb::init<const nn::Metric&>(), "metric"_a)
      .def(
          "add",
          [](nn::Meter& meter, const std::vector<ArrayLike>& batch) {
            std::vector<Tensor> tensors(batch.size());
            std::ranges::transform(batch, tensors.begin(), to_tensor);
            meter.add(tensors);
          },
          "batch"_a, "Takes what a run gave for the metric's values.")
      .def("value", &nn::Meter::value, "The score of all batches since the last reset.")
      .def("reset", &nn::Meter::reset, "Forgets all batches.")
      .def("__repr__",
           [](const nn::Meter& meter) { return nb::str("<Meter at {:g}>").format(meter.value()); });

  nn.def(
      "weighted_mean",
      [](const Value& sum, const Value& weight, const Named<nn::Goal>& goal) {
        return nn::weighted_mean(sum, weight, to_enum(goal));
      },
      "sum"_a, "weight"_a, "goal"_a = "minimize",
      "The total of the scalar `sum` over all batches, divided by that of `weight`.");
  nn.def("accuracy", nn::accuracy, "scores"_a, "labels"_a,
         "The share of samples whose label has the highest score.");
  nn.def("top_k_accuracy", nn::top_k_accuracy, "scores"_a, "labels"_a, "k"_a,
         "The share of samples whose label is among the k highest.");
  nn.def("balanced_accuracy", nn::balanced_accuracy, "scores"_a, "labels"_a,
         "The mean recall of the classes that occur.");
  nn.def("f1", nn::f1, "scores"_a, "labels"_a,
         "F1 of class 1 if there are two, and else the mean over classes.");
  nn.def("iou", nn::iou, "scores"_a, "labels"_a,
         "Intersection over union, of class 1 if there are two, and else the mean over classes.");
  nn.def("roc_auc", nn::roc_auc, "probabilities"_a, "labels"_a,
         "The exact area under the ROC curve: of class 1, or the mean over classes.");
  nn.def("average_precision", nn::average_precision, "probabilities"_a, "labels"_a,
         "Exact average precision: of class 1, or the mean over classes.");
  nn.def(
      "perplexity",
      [](const Value& logits, const Value& labels, const std::optional<Value>& lengths) {
        return nn::perplexity(logits, labels, lengths.value_or(Value()));
      },
      "logits"_a, "labels"_a, "lengths"_a = nb::none(),
      "e to the mean cross-entropy; with `lengths`, of only the steps within them.");
  nn.def("mae", nn::mae, "outputs"_a, "targets"_a, "The mean absolute error.");
  nn.def("rmse", nn::rmse, "outputs"_a, "targets"_a, "The root of the mean squared error.");
  nn.def("r2", nn::r2, "outputs"_a, "targets"_a,
         "1 - squared error / variance of the targets, averaged over the outputs.");
}

}  // namespace

void bind_objectives(nb::module_& nn) {
  bind_losses(nn);
  bind_metrics(nn);
}

}  // namespace covey::python
