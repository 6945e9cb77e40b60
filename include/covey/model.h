#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "covey/custom_op.h"
#include "covey/data.h"
#include "covey/export.h"
#include "covey/nn/metrics.h"
#include "covey/pool.h"
#include "covey/precision.h"
#include "covey/table.h"
#include "covey/tokenizer.h"

namespace covey {

class Session;

namespace detail {
class ModelState;
}

/// Scores by name.
using Metrics = std::map<std::string, double>;

struct PredictOptions {
  /// How many samples are computed at a time. 0 means 128, or fewer where those would take more
  /// memory than a step of training did.
  std::int64_t batch_size = 0;
  /// How many cores to use, if there is no `pool`; 0 means all.
  int threads = 0;
  std::optional<Pool> pool = std::nullopt;
  /// By default the CPU. A model keeps a copy of its weights on each GPU that it has run on.
  std::optional<Device> device = std::nullopt;
  /// Gets the warnings of a source once it is prepared, such as of categories that are new.
  std::function<void(const std::string&)> on_warning = nullptr;
  /// Whichever the model was trained in.
  Precision precision = Precision::f32;
};

struct ExplainOptions {
  /// One of the model's. By default it is "rmse" if the model has that, and else "loss".
  std::string metric = {};
  /// At most this many rows are used, drawn at random; fewer, if they would take much memory.
  std::int64_t rows = 10'000;
  std::int64_t seed = 0;
};

/// How much a model relies on each column of a table.
struct Importance {
  std::string metric;
  /// With no column shuffled, on so many rows.
  double score = 0;
  std::int64_t rows = 0;
  /// How much worse the score is when a column's cells are shuffled among the rows, largest first.
  std::vector<std::pair<std::string, double>> columns = {};
};

/// Whether a group has weights of its own, or why it gets the common model.
enum class GroupStatus : std::uint8_t { own, no_better, too_small, failed, unfinished };

/// What has become of one value of the column that the data's `per` names.
struct GroupResult {
  std::string name;
  GroupStatus status = GroupStatus::too_small;
  std::int64_t train_samples = 0;
  std::int64_t validation_samples = 0;
  /// That of its own weights, or 0.
  std::int64_t best_epoch = 0;
  /// The one that trials were ranked by, such as "rmse".
  std::string metric = {};
  /// On its validation samples: of the common model, and of the weights that it gets. NaN if there
  /// is none.
  double common_score = std::numeric_limits<double>::quiet_NaN();
  double score = std::numeric_limits<double>::quiet_NaN();
  /// By how much `score` is the better of the two.
  double gain = 0;
  /// Why it failed.
  std::string error = {};
};

struct LoadOptions {
  /// The custom ops that the model uses, which are found by their names.
  std::vector<CustomOp> custom_ops = {};
};

struct FromSessionOptions {
  /// The names of the output's columns, if it holds class probabilities.
  std::vector<std::string> classes = {};
  /// What `Model::evaluate` is to give.
  std::map<std::string, nn::Metric> metrics = {};
};

/// A trained network as data: its inference graph, with the scaling of its inputs, and its weights.
/// It needs none of the code that built it. Copies are handles to the same model, which never
/// changes, and any number of threads may call it at once.
class COVEY_API Model {
 public:
  /// Reads a folder that `save` wrote, such as a trial's.
  static Model load(const std::filesystem::path& folder, const LoadOptions& options = {});

  /// What computes `outputs`, with copies of the weights that `session` has now. The inputs keep
  /// their names, and they and the outputs need an open first size. A training flag is taken as
  /// false, and layers that were built only for training are refused. One output is named "y".
  static Model from_session(const Session& session, const NamedValues& outputs,
                            const FromSessionOptions& options = {});
  static Model from_session(const Session& session, const Value& output,
                            const FromSessionOptions& options = {}) {
    return from_session(session, NamedValues{{"y", output}}, options);
  }

  /// Writes "model.json" and "weights.safetensors" into `folder`, making it if need be, and a file
  /// of any groups. However this ends, the folder holds either this model or the one that it held
  /// before.
  void save(const std::filesystem::path& folder) const;

  /// The same files as one string, and back.
  std::string to_bytes() const;
  static Model from_bytes(std::string_view bytes, const LoadOptions& options = {});

  /// A model that predicts the mean of what `models` do, which must have the same outputs and
  /// classes. Those that prepare their input alike share one reading of it. Its weights have the
  /// names "0/hidden/weight", "1/hidden/weight" and so on. The average of one model is that model.
  static Model average(const std::vector<Model>& models);

  /// The same, with each model counting as much as its share. Shares are above 0, at any scale.
  static Model mix(const std::vector<Model>& models, const std::vector<double>& shares);

  /// For a model with one input and one output: a row of class probabilities, or of values, for
  /// each row of `x`. Give samples as training was given them: `u8` pixels are resized,
  /// normalised and scaled as they were then.
  Tensor predict(const Tensor& x, const PredictOptions& options = {}) const;

  /// All outputs, by name. Inputs that they do not depend on, such as targets, may be left out.
  NamedTensors predict(const NamedTensors& inputs, const PredictOptions& options = {}) const;

  /// The source needs no options: its columns are matched by name, and they and its images are
  /// prepared as the training data was.
  NamedTensors predict(const data::Source& source, const PredictOptions& options = {}) const;

  /// For a model that was trained with a `window`: what `predict` gives, as a table with a row for
  /// each step of each forecast. Its columns are any group, the time that is forecast, "step" if
  /// the horizon has several, and the targets. Forecasts go on past the last row of each series.
  std::vector<data::Column> forecast(const data::Source& source,
                                     const PredictOptions& options = {}) const;

  /// The loss, and the metrics that the model was trained with. An average has those of its first
  /// model; any that an objective does not compute from its outputs are the models' mean score.
  Metrics evaluate(const data::Source& source, const PredictOptions& options = {}) const;

  /// For a model of a table, or of rows of numbers. Give it rows with targets that training has
  /// not seen. Columns that tell the same can stand in for each other, and then each seems minor.
  Importance explain(const data::Source& source, const ExplainOptions& options = {},
                     const PredictOptions& predicting = {}) const;

  /// What `predict` needs, and what it gives.
  std::vector<data::Field> inputs() const;
  std::vector<data::Field> outputs() const;

  /// The class of each column of the output, if that holds class probabilities.
  const std::vector<std::string>& classes() const;

  /// The quantile in each column of the output, if it was trained with `nn::QuantileLoss`.
  const std::vector<double>& quantiles() const;

  /// That of its training text. It is an error if there was none.
  const text::Vocabulary& vocabulary() const;
  /// What it turns texts into ids with, if it has no vocabulary.
  const text::Tokenizer& tokenizer() const;

  /// Copies of the weights and batch-norm statistics, by names such as "hidden/weight".
  NamedTensors weights() const;

  /// The same as "arr_0", "arr_1" and so on, in TensorLayer's order: as they were declared, but
  /// with a batch norm's beta before its gamma.
  NamedTensors weights_by_position() const;

  /// A table of its layers, with their shapes and parameter counts.
  std::string summary() const;

  /// A model on the same weights that predicts the output of the layer at `path`, for features.
  Model end_with(std::string_view path) const;

  /// A model with each adapter added into the weight that it adapts. It predicts the same within
  /// rounding, and a little faster.
  Model merge_adapters() const;

  // A model that was trained with `per` has a common model, and weights for those groups that did
  // better with their own. It takes tables, and gives each row to its group's weights; rows of
  // other groups go to the common model. `weights` are the common model's.

  /// Those that training has seen, largest gain first; none for any other model. Those of an
  /// average have its models' mean scores, and are `own` if they are in any.
  std::vector<GroupResult> groups() const;

  /// The model that one of those gets, and the common one. They have no groups, and need no column
  /// for them.
  Model for_group(std::string_view name) const;
  Model common() const;

  /// A copy in which a group, which may be new, is predicted by `model`, which must have the same
  /// targets. All other groups stay as they are. If it has this model's layers and coding, as when
  /// it was trained on from `for_group`, only its weights are added.
  Model with_group(std::string_view name, const Model& model) const;

  /// For Covey's own use.
  explicit Model(std::shared_ptr<const detail::ModelState> state);
  const detail::ModelState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::ModelState> state_;
};

}  // namespace covey
