#pragma once

// The options of layers, losses, optimizers and schedules. Python takes a layer's first rows by
// position, and all rows of the others, also from pickles. New rows must come after those.

#include "base/options.h"
#include "covey/nn/lora.h"
#include "covey/nn/losses.h"
#include "covey/nn/optimizers.h"
#include "graph/arrays/resampling.h"
#include "nn/goal.h"
#include "nn/layer.h"

namespace covey {

constexpr auto choices_of(Of<Activation>) { return nn::kActivations; }

constexpr auto options_of(Of<PoolingOptions>) {
  return std::tuple(Option{"kernel", &PoolingOptions::kernel, kCount},
                    Option{"stride", &PoolingOptions::stride, kCount, kOptional},
                    Option{"padding", &PoolingOptions::padding, kCountOrZero}.by_default("valid"));
}

namespace nn {

constexpr auto choices_of(Of<Padding1d>) { return kPaddings1d; }
constexpr auto choices_of(Of<Goal>) { return kGoals; }

// Layers.

/// `rows`, and after them those that dense layers and convolutions share.
template <class Kind>
constexpr auto with_weights(auto... rows) {
  return std::tuple(
      rows..., Option{"activation", &Kind::activation}, Option{"bias", &Kind::bias},
      Option{"weight_initializer", &Kind::weight_initializer}.by_default("glorot_uniform"),
      Option{"bias_initializer", &Kind::bias_initializer}.by_default("zeros"),
      Option{"weight", &Kind::weight, kNoKey});
}

constexpr auto options_of(Of<DenseOptions>) {
  return with_weights<DenseOptions>(
      Option{"units", &DenseOptions::units, kCount, kRequired | kWidth});
}

/// `rows`, after those that convolutions share.
template <class Kind>
constexpr auto with_window(auto... rows) {
  return with_weights<Kind>(Option{"filters", &Kind::filters, kCount, kRequired | kWidth},
                            Option{"kernel", &Kind::kernel, kCount},
                            Option{"stride", &Kind::stride, kCount},
                            Option{"padding", &Kind::padding, kCountOrZero}.by_default("same"),
                            Option{"dilation", &Kind::dilation, kCount},
                            Option{"groups", &Kind::groups, kCount}, rows...);
}

constexpr auto options_of(Of<Conv2dOptions>) {
  return with_window<Conv2dOptions>(
      Option{"output_padding", &Conv2dOptions::output_padding, kCountOrZero, kOfOneLayer});
}

constexpr auto options_of(Of<Conv1dOptions>) {
  return with_window<Conv1dOptions>(Option{"lengths", &Conv1dOptions::lengths, kNoKey});
}

constexpr auto options_of(Of<BatchNormOptions>) {
  return std::tuple(Option{"decay", &BatchNormOptions::decay, kZeroToOne},
                    Option{"epsilon", &BatchNormOptions::epsilon, kPositive},
                    Option{"activation", &BatchNormOptions::activation});
}

constexpr auto options_of(Of<LayerNormOptions>) {
  return std::tuple(Option{"epsilon", &LayerNormOptions::epsilon, kPositive});
}

constexpr auto options_of(Of<GroupNormOptions>) {
  return std::tuple(Option{"groups", &GroupNormOptions::groups, kCount},
                    Option{"epsilon", &GroupNormOptions::epsilon, kPositive},
                    Option{"activation", &GroupNormOptions::activation});
}

constexpr auto options_of(Of<InstanceNormOptions>) {
  return std::tuple(Option{"epsilon", &InstanceNormOptions::epsilon, kPositive},
                    Option{"activation", &InstanceNormOptions::activation});
}

constexpr auto options_of(Of<RmsNormOptions>) {
  return std::tuple(Option{"epsilon", &RmsNormOptions::epsilon, kPositive});
}

constexpr auto options_of(Of<UpsampleOptions>) {
  return std::tuple(Option{"factor", &UpsampleOptions::factor, kCount},
                    Option{"interpolation", &UpsampleOptions::interpolation},
                    Option{"align_corners", &UpsampleOptions::align_corners},
                    Option{"like", &UpsampleOptions::like, kNoKey});
}

constexpr auto options_of(Of<DropoutOptions>) {
  return std::tuple(Option{"rate", &DropoutOptions::rate, kZeroToBelowOne});
}

constexpr auto options_of(Of<GaussianNoiseOptions>) {
  return std::tuple(Option{"deviation", &GaussianNoiseOptions::deviation, kNotNegative});
}

constexpr auto options_of(Of<ResidualOptions>) {
  return std::tuple(Option{"shortcut", &ResidualOptions::shortcut, kNoKey},
                    Option{"activation", &ResidualOptions::activation});
}

constexpr auto options_of(Of<EmbeddingOptions>) {
  using Kind = EmbeddingOptions;
  return std::tuple(Option{"size", &Kind::size, kCount, kOptional},
                    Option{"units", &Kind::units, kCount, kRequired},
                    Option{"weight_initializer", &Kind::weight_initializer}.by_default("uniform"));
}

constexpr auto options_of(Of<CategoryOptions>) {
  return std::tuple(Option{"units", &CategoryOptions::units, kCount});
}

constexpr auto options_of(Of<RecurrentOptions>) {
  using Kind = RecurrentOptions;
  return std::tuple(
      Option{"units", &Kind::units, kCount, kRequired | kWidth},
      Option{"layers", &Kind::layers, Bounds{1, 1000}},
      Option{"bidirectional", &Kind::bidirectional}, Option{"all_steps", &Kind::all_steps},
      Option{"dropout", &Kind::dropout, kZeroToBelowOne}, Option{"lengths", &Kind::lengths, kNoKey},
      Option{"initial_state", &Kind::initial_state, kNoKey},
      Option{"weight_initializer", &Kind::weight_initializer}.by_default("glorot_uniform"),
      Option{"recurrent_initializer", &Kind::recurrent_initializer}.by_default("glorot_uniform"),
      Option{"bias_initializer", &Kind::bias_initializer}.by_default("zeros"),
      Option{"activation", &Kind::activation, kOfOneLayer});
}

constexpr auto options_of(Of<AttentionOptions>) {
  using Kind = AttentionOptions;
  return std::tuple(Option{"heads", &Kind::heads, kCount}, Option{"causal", &Kind::causal},
                    Option{"dropout", &Kind::dropout, kZeroToBelowOne},
                    Option{"lengths", &Kind::lengths, kNoKey},
                    Option{"memory", &Kind::memory, kNoKey},
                    Option{"memory_lengths", &Kind::memory_lengths, kNoKey});
}

constexpr auto options_of(Of<TransformerOptions>) {
  using Kind = TransformerOptions;
  return std::tuple(
      Option{"heads", &Kind::heads, kCount}, Option{"units", &Kind::units, kCountOrZero},
      Option{"activation", &Kind::activation}, Option{"causal", &Kind::causal},
      Option{"dropout", &Kind::dropout, kZeroToBelowOne}, Option{"norm_first", &Kind::norm_first},
      Option{"lengths", &Kind::lengths, kNoKey});
}

// Losses. A config's class weights are a key of [train], which may be "balanced".

inline Names<Loss, 9> choices_of(Of<Loss>) {
  return {{{"cross_entropy", CrossEntropy()},
           {"sequence_cross_entropy", SequenceCrossEntropy()},
           {"binary_cross_entropy", BinaryCrossEntropy()},
           {"squared_error", SquaredError()},
           {"absolute_error", AbsoluteError()},
           {"quantile", QuantileLoss()},
           {"huber", HuberLoss()},
           {"focal", FocalLoss()},
           {"binary_focal", BinaryFocalLoss()}}};
}

template <OneOf<CrossEntropy, SequenceCrossEntropy> Kind>
constexpr auto options_of(Of<Kind>) {
  return std::tuple(Option{"label_smoothing", &Kind::label_smoothing, kZeroToOne},
                    Option{"class_weights", &Kind::class_weights, kNoKey});
}

constexpr auto options_of(Of<BinaryCrossEntropy>) {
  return std::tuple(Option{"class_weights", &BinaryCrossEntropy::class_weights, kNoKey});
}

constexpr auto options_of(Of<QuantileLoss>) {
  return std::tuple(Option{"quantiles", &QuantileLoss::quantiles, kBetweenZeroAndOne});
}

constexpr auto options_of(Of<HuberLoss>) {
  return std::tuple(Option{"delta", &HuberLoss::delta, kPositive});
}

template <OneOf<FocalLoss, BinaryFocalLoss> Kind>
constexpr auto options_of(Of<Kind>) {
  return std::tuple(Option{"gamma", &Kind::gamma, kNotNegative},
                    Option{"class_weights", &Kind::class_weights, kNoKey});
}

// Optimizers.

constexpr Names<Optimizer, 4> choices_of(Of<Optimizer>) {
  return {{{"adam", Adam()}, {"adamw", AdamW()}, {"sgd", Sgd()}, {"rmsprop", RmsProp()}}};
}

constexpr auto options_of(Of<Lora>) {
  return std::tuple(Option{"rank", &Lora::rank, kCount}, Option{"alpha", &Lora::alpha, kPositive},
                    Option{"dropout", &Lora::dropout, kZeroToBelowOne},
                    Option{"targets", &Lora::targets});
}

/// `rows`, between the two that all optimizers have.
template <class Kind>
constexpr auto with_rates(auto... rows) {
  return std::tuple(Option{"learning_rate", &Kind::learning_rate, kNotNegative, kBesideParent},
                    rows...,
                    Option{"weight_decay", &Kind::weight_decay, kNotNegative, kBesideParent});
}

template <OneOf<Adam, AdamW> Kind>
constexpr auto options_of(Of<Kind>) {
  return std::tuple_cat(with_rates<Kind>(Option{"beta1", &Kind::beta1, kZeroToBelowOne},
                                         Option{"beta2", &Kind::beta2, kZeroToBelowOne},
                                         Option{"epsilon", &Kind::epsilon, kPositive}),
                        std::tuple(Option{"lazy", &Kind::lazy, kOptional | kAddedLater}));
}

constexpr auto options_of(Of<Sgd>) {
  return with_rates<Sgd>(Option{"momentum", &Sgd::momentum, kZeroToBelowOne},
                         Option{"nesterov", &Sgd::nesterov});
}

constexpr auto options_of(Of<RmsProp>) {
  return with_rates<RmsProp>(Option{"decay", &RmsProp::decay, kZeroToBelowOne},
                             Option{"epsilon", &RmsProp::epsilon, kPositive},
                             Option{"momentum", &RmsProp::momentum, kZeroToBelowOne});
}

/// Those of `UpdateOptions`, which a `Trial` has too.
template <class Kind>
constexpr auto update_options() {
  return std::tuple(
      Option{"schedule", &Kind::schedule}, Option{"clip_norm", &Kind::clip_norm, kNotNegative},
      Option{"clip_value", &Kind::clip_value, kNotNegative},
      Option{"learning_rate_scale", &Kind::learning_rate_scale, kNotNegative, kOptional});
}

constexpr auto options_of(Of<UpdateOptions>) { return update_options<UpdateOptions>(); }

// Schedules. Their numbers are constants of a trial's graph, whose checksum resuming compares.

inline Names<Schedule, 5> choices_of(Of<Schedule>) {
  return {{{"constant", ConstantSchedule()},
           {"step", StepSchedule()},
           {"cosine", CosineSchedule()},
           {"warmup", WarmupSchedule()},
           {"one_cycle", OneCycleSchedule()}}};
}

/// `rows`, after the schedule's length.
template <class Kind>
constexpr auto with_length(auto... rows) {
  return std::tuple(Option{"steps", &Kind::steps, kCount, kOptional | kNotCompared},
                    Option{"epochs", &Kind::epochs, kCount, kOptional | kNotCompared}, rows...);
}

constexpr auto options_of(Of<StepSchedule>) {
  return with_length<StepSchedule>(
      Option{"factor", &StepSchedule::factor, kPositive, kNotCompared},
      Option{"warmup_steps", &StepSchedule::warmup_steps, kCountOrZero, kNotCompared});
}

constexpr auto options_of(Of<CosineSchedule>) {
  return with_length<CosineSchedule>(
      Option{"final_factor", &CosineSchedule::final_factor, kZeroToOne, kNotCompared},
      Option{"warmup_steps", &CosineSchedule::warmup_steps, kCountOrZero, kNotCompared});
}

constexpr auto options_of(Of<WarmupSchedule>) { return with_length<WarmupSchedule>(); }

constexpr auto options_of(Of<OneCycleSchedule>) {
  using Kind = OneCycleSchedule;
  return with_length<Kind>(
      Option{"warmup_share", &Kind::warmup_share, kBetweenZeroAndOne, kNotCompared},
      Option{"first_factor", &Kind::first_factor, kZeroToOne, kNotCompared},
      Option{"final_factor", &Kind::final_factor, kZeroToOne, kNotCompared});
}

constexpr auto options_of(Of<FunctionSchedule>) {
  return std::tuple_cat(
      std::tuple(Option{"function", &FunctionSchedule::function, kNoKey | kNotCompared}),
      with_length<FunctionSchedule>());
}

template <OneOf<SquaredError, AbsoluteError, ConstantSchedule> Kind>
constexpr auto options_of(Of<Kind>) {
  return std::tuple();
}

}  // namespace nn
}  // namespace covey
