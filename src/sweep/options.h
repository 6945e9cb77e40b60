#pragma once

// The options of sweeps, jobs and searches.

#include <algorithm>

#include "covey/job.h"
#include "covey/search.h"
#include "covey/train.h"
#include "data/options.h"
#include "train/options.h"

namespace covey {

/// Repeats and folds included.
inline constexpr std::size_t kMostTrials = 100'000;

/// How many trials each setting has.
inline std::int64_t group_size_of(const FitOptions& options) {
  return options.repeats * std::max<std::int64_t>(options.folds, 1);
}

constexpr auto options_of(Of<Halving>) {
  return std::tuple(Option{"factor", &Halving::factor, Bounds{2, kCount.high}},
                    Option{"min_epochs", &Halving::min_epochs, kCount});
}

constexpr Names<Ensemble, 2> choices_of(Of<Ensemble>) {
  return {{{"none", Ensemble::none}, {"greedy", Ensemble::greedy}}};
}

constexpr Names<Sampler, 2> choices_of(Of<Sampler>) {
  return {{{"random", Sampler::random}, {"tpe", Sampler::tpe}}};
}

constexpr auto options_of(Of<SearchOptions>) {
  return std::tuple(Option{"sampler", &SearchOptions::sampler},
                    Option{"round_size", &SearchOptions::round_size, Bounds{1, kMostTrials}},
                    Option{"seed", &SearchOptions::seed});
}

/// It is given by whoever starts a run, and changes no result.
inline constexpr auto kOfTheCall = kNoKey | kNotCompared;

/// Those that `fit`, `train` and jobs all have.
template <class Kind>
constexpr auto training_options() {
  return std::tuple(Option{"on_step", &Kind::on_step, kOfTheCall},
                    Option{"on_epoch", &Kind::on_epoch, kOfTheCall},
                    Option{"device", &Kind::device, kOfTheCall});
}

/// Those that `fit` and jobs share. The data has its own section of a config. Resuming compares it
/// once it is split, and the metric once it is chosen.
template <class Kind>
constexpr auto fitting_options() {
  return std::tuple(
      Option{"metric", &Kind::metric, kOptional | kNotCompared},
      Option{"goal", &Kind::goal, kOptional | kNotCompared},
      Option{"split", &Kind::split, kNoKey | kNotCompared},
      Option{"data_seed", &Kind::data_seed, kNoKey | kNotCompared},
      Option{"shuffle", &Kind::shuffle, kNoKey | kNotCompared},
      Option{"memory_limit", &Kind::memory_limit, kOptional | kBytes | kNotCompared},
      Option{"memory_share", &Kind::memory_share, Bounds{0, 1, false}, kOptional | kNotCompared},
      Option{"session_creator", &Kind::session_creator, kOfTheCall});
}

/// Those that `fit` and `train` share.
template <class Kind>
constexpr auto running_options() {
  return std::tuple(
      Option{"resume", &Kind::resume, kOfTheCall}, Option{"workers", &Kind::workers, kOfTheCall},
      Option{"pool", &Kind::pool, kOfTheCall}, Option{"stop", &Kind::stop, kOfTheCall},
      Option{"on_progress", &Kind::on_progress, kOfTheCall},
      Option{"on_result", &Kind::on_result, kOfTheCall},
      Option{"on_note", &Kind::on_note, kOfTheCall},
      Option{"on_warning", &Kind::on_warning, kOfTheCall});
}

/// Those with a key are in a config's [sweep]. `validation` and `test` are data, and have no row.
constexpr auto options_of(Of<FitOptions>) {
  using Kind = FitOptions;
  return std::tuple_cat(fitting_options<Kind>(),
                        std::tuple(Option{"halving", &Kind::halving, kOptional},
                                   Option{"repeats", &Kind::repeats, Bounds{1, kMostTrials}},
                                   Option{"folds", &Kind::folds, Bounds{2, kMostTrials}, kOptional},
                                   Option{"ensemble", &Kind::ensemble, kOptional | kNotCompared},
                                   Option{"refit", &Kind::refit, kOptional | kNotCompared},
                                   Option{"out", &Kind::out, kOptional | kOfTheCall},
                                   Option{"checkpoint_interval", &Kind::checkpoint_interval,
                                          kPositive, kSeconds | kNotCompared},
                                   Option{"time_limit", &Kind::time_limit, kPositive,
                                          kOptional | kSeconds | kNotCompared},
                                   Option{"target", &Kind::target, kOfTheCall}),
                        running_options<Kind>(), training_options<Kind>());
}

constexpr auto options_of(Of<TrainOptions>) {
  return std::tuple_cat(std::tuple(Option{"set", &TrainOptions::set}),
                        running_options<TrainOptions>(), training_options<TrainOptions>());
}

constexpr auto options_of(Of<JobOptions>) {
  return std::tuple_cat(fitting_options<JobOptions>(), training_options<JobOptions>());
}

namespace search {

/// A list is a `Choice`, which needs no name.
inline Names<Distribution, 3> choices_of(Of<Distribution>) {
  return {{{"uniform", Uniform()}, {"log_uniform", LogUniform()}, {"integer", Integer()}}};
}

template <OneOf<Uniform, LogUniform, Integer> Kind>
constexpr auto options_of(Of<Kind>) {
  return std::tuple(Option{"low", &Kind::low, kRequired}, Option{"high", &Kind::high, kRequired});
}

}  // namespace search
}  // namespace covey
