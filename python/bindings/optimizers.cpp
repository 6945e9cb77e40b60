#include "records.h"

namespace covey::python {
namespace {

template <class Adam>
void bind_adam(nb::module_& nn, const char* name, const char* doc) {
  bind_record(nn, name, doc, Member{"learning_rate", &Adam::learning_rate},
              Member{"beta1", &Adam::beta1}, Member{"beta2", &Adam::beta2},
              Member{"epsilon", &Adam::epsilon}, Member{"weight_decay", &Adam::weight_decay});
}

void bind_schedules(nb::module_& nn) {
  using nn::CosineSchedule, nn::StepSchedule, nn::WarmupSchedule;
  bind_record<nn::ConstantSchedule>(nn, "ConstantSchedule", "Leaves the learning rate as it is.");
  bind_record(nn, "StepSchedule",
              "Multiplies the learning rate by `factor` every `steps` or `epochs`; by default, "
              "every third of training.",
              Member{"steps", &StepSchedule::steps}, Member{"epochs", &StepSchedule::epochs},
              Member{"factor", &StepSchedule::factor},
              Member{"warmup_steps", &StepSchedule::warmup_steps});
  bind_record(nn, "CosineSchedule",
              "Half a cosine down to `final_factor`, over `steps` or `epochs`; by default, over "
              "all of training.",
              Member{"steps", &CosineSchedule::steps}, Member{"epochs", &CosineSchedule::epochs},
              Member{"final_factor", &CosineSchedule::final_factor},
              Member{"warmup_steps", &CosineSchedule::warmup_steps});
  bind_record(nn, "WarmupSchedule",
              "Raises the learning rate evenly over `steps` or `epochs`; by default, over a tenth "
              "of training.",
              Member{"steps", &WarmupSchedule::steps}, Member{"epochs", &WarmupSchedule::epochs});
}

}  // namespace

void bind_optimizers(nb::module_& nn) {
  using nn::RmsProp, nn::Sgd;
  bind_schedules(nn);
  bind_adam<nn::Adam>(nn, "Adam",
                      "Adam. `weight_decay` adds that multiple of each weight to its gradient.");
  bind_adam<nn::AdamW>(
      nn, "AdamW", "Adam, with each weight first multiplied by 1 - learning_rate * weight_decay.");
  bind_record(nn, "Sgd", "Stochastic gradient descent, with PyTorch's form of momentum.",
              Member{"learning_rate", &Sgd::learning_rate}, Member{"momentum", &Sgd::momentum},
              Member{"nesterov", &Sgd::nesterov}, Member{"weight_decay", &Sgd::weight_decay});
  bind_record(nn, "RmsProp", "RMSProp. `decay` is of the moving average of squared gradients.",
              Member{"learning_rate", &RmsProp::learning_rate}, Member{"decay", &RmsProp::decay},
              Member{"epsilon", &RmsProp::epsilon}, Member{"momentum", &RmsProp::momentum},
              Member{"weight_decay", &RmsProp::weight_decay});

  using Schedule = std::optional<nn::Schedule>;
  nn.def(
      "apply",
      [](const Scope& scope, const nn::Optimizer& optimizer, const std::vector<Value>& gradients,
         const std::vector<Variable>& variables, const Schedule& schedule, double clip_norm,
         double clip_value, const Scales& scales) {
        return nn::apply(scope, optimizer, gradients, variables,
                         {schedule.value_or(nn::Schedule()), clip_norm, clip_value,
                          scales.value_or(Scales::value_type())});
      },
      "scope"_a, "optimizer"_a, "gradients"_a, "variables"_a, nb::kw_only(),
      "schedule"_a = nb::none(), "clip_norm"_a = 0.0, "clip_value"_a = 0.0,
      "learning_rate_scale"_a = nb::none(),
      "One step of `optimizer`, whose state is declared in `scope`. Clipping is off at 0.\n\n"
      "`learning_rate_scale` has factors on the rate of what its patterns pick.");
  nn.def("update_statistics", nn::update_statistics, "loss"_a,
         "Moves the statistics of each batch norm that `loss` depends on.");
  nn.def(
      "minimize",
      [](const Scope& scope, const nn::Optimizer& optimizer, const Value& loss,
         const std::vector<Variable>& variables, const Schedule& schedule, double clip_norm,
         double clip_value, const Scales& scales) {
        return nn::minimize(scope, optimizer, loss, variables,
                            {schedule.value_or(nn::Schedule()), clip_norm, clip_value,
                             scales.value_or(Scales::value_type())});
      },
      "scope"_a, "optimizer"_a, "loss"_a, "variables"_a, nb::kw_only(), "schedule"_a = nb::none(),
      "clip_norm"_a = 0.0, "clip_value"_a = 0.0, "learning_rate_scale"_a = nb::none(),
      "covey.gradients, apply and update_statistics in one.");
}

}  // namespace covey::python
