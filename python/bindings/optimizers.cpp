#include "keywords.h"

namespace covey::python {
namespace {

void bind_schedules(nb::module_& nn) {
  bind_record<nn::ConstantSchedule>(nn, "ConstantSchedule", "Leaves the learning rate as it is.");
  bind_record<nn::StepSchedule>(
      nn, "StepSchedule",
      "Multiplies the learning rate by `factor` every `steps` or `epochs`; by default, "
      "every third of training.");
  bind_record<nn::CosineSchedule>(
      nn, "CosineSchedule",
      "Half a cosine down to `final_factor`, over `steps` or `epochs`; by default, over "
      "all of training.");
  bind_record<nn::WarmupSchedule>(
      nn, "WarmupSchedule",
      "Raises the learning rate evenly over `steps` or `epochs`; by default, over a tenth "
      "of training.");
  bind_record<nn::OneCycleSchedule>(nn, "OneCycleSchedule",
                                    "Half a cosine up from `first_factor` for `warmup_share` of "
                                    "its length, and another down to `final_factor`.");
  bind_record<nn::FunctionSchedule>(nn, "FunctionSchedule",
                                    "Multiplies the learning rate by function(step), which is "
                                    "called for each step beforehand. A\n"
                                    "trial also takes the bare function, for all of training.");
}

}  // namespace

void bind_optimizers(nb::module_& nn) {
  bind_schedules(nn);
  bind_record<nn::Adam>(
      nn, "Adam",
      "Adam. `weight_decay` adds that multiple of each weight to its gradient.\n\n"
      "If it is `lazy`, a step changes only those rows of an embedding that it has looked up.");
  bind_record<nn::AdamW>(
      nn, "AdamW", "Adam, with each weight first multiplied by 1 - learning_rate * weight_decay.");
  bind_record<nn::Sgd>(nn, "Sgd", "Stochastic gradient descent, with PyTorch's form of momentum.");
  bind_record<nn::RmsProp>(nn, "RmsProp",
                           "RMSProp. `decay` is of the moving average of squared gradients.");

  define(nn, "apply", nn::apply,
         "One step of `optimizer`, whose state is declared in `scope`. Clipping is off at 0.\n\n"
         "`learning_rate_scale` has factors on the rate of what its patterns pick.",
         "scope"_a, "optimizer"_a, "gradients"_a, "variables"_a);
  nn.def("update_statistics", nn::update_statistics, "loss"_a,
         "Moves the statistics of each batch norm that `loss` depends on.");
  define(nn, "minimize", nn::minimize, "covey.gradients, apply and update_statistics in one.",
         "scope"_a, "optimizer"_a, "loss"_a, "variables"_a);
}

}  // namespace covey::python
