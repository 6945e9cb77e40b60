#include "train/trunk_stage.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "data/lineage.h"
#include "data/sequences.h"
#include "train/feature_store.h"

namespace covey {
namespace {

class TrunkStage final : public data::Stage {
 public:
  TrunkStage(const PlannedTrial& trial, const std::set<std::string>& wanted,
             const std::vector<const Node*>& features)
      : graph_(trial.supply.features->graph()),
        environment_{std::numeric_limits<std::int64_t>::max(), trial.supply.environment.workers,
                     trial.supply.environment.backend, trial.supply.environment.caches},
        pool_(trial.supply.pool),
        rows_(trial.backend().independent_rows()),
        signature_(signature_of(features, rows_)) {
    const data::Dataset& dataset = trial.data->dataset();
    const std::vector<data::Field>& fields = dataset.train.fields();
    for (const data::Field& field : fields)
      column_bytes_.push_back(wanted.contains(field.name) ? data::byte_size(field) : 0);
    for (const Node* feature : features) column_bytes_.push_back(sample_bytes(*feature));
    for (const Signature::Input& input : signature_.inputs)
      input_fields_.push_back(&data::require_field(dataset.train, input.node->label) -
                              fields.data());
    field_count_ = fields.size();

    // What is kept are the first so many of those that are the same in every epoch.
    const bool training_varies =
        !is_steady(dataset.train) || dataset.train.reader().schema().is_random;
    const bool validation_varies = !dataset.validation || !is_steady(*dataset.validation);
    first_steady_ = training_varies ? dataset.train.size() : 0;
    const std::int64_t end = validation_varies ? dataset.train.size() : dataset.epoch_length();
    caches_ = trial.supply.features->caches(*trial.data, features, end - first_steady_);
  }

  std::vector<std::size_t> column_bytes() const override { return column_bytes_; }

  /// Enough work to be worth a task, and features that take little memory.
  std::int64_t chunk_size() const override {
    constexpr double kProductsOfTask = 1e8;
    constexpr double kBytesOfChunk = 1 << 19;
    double products = 0;
    for (const Node* node : ancestors(signature_.outputs)) {
      if (!node->outputs[0].shape.is_known()) products += products_per_sample(*node);
    }
    const auto bytes = static_cast<double>(std::reduce(column_bytes_.begin(), column_bytes_.end()));
    const double samples = std::min(kProductsOfTask / products, kBytesOfChunk / bytes);
    return rows_ *
           static_cast<std::int64_t>(std::clamp(samples / static_cast<double>(rows_), 1.0, 16.0));
  }

  bool fill(std::span<const Slot> slots, const std::stop_token& stop) override {
    std::vector<const Slot*> waiting;
    std::unique_ptr<Bench> bench;
    for (const Slot& slot : slots) {
      if (stop.stop_requested()) return false;
      if (take_kept(slot)) {
        const auto fields = std::span(slot.columns).first(field_count_);
        if (std::ranges::count(fields, nullptr) < std::ssize(fields))
          slot.source->reader().read(slot.visit, fields);
        continue;
      }
      if (!bench) bench = borrow_bench();
      read_inputs(slot, std::ssize(waiting), *bench);
      waiting.push_back(&slot);
      if (std::ssize(waiting) == rows_) compute(std::exchange(waiting, {}), *bench);
    }
    if (!waiting.empty()) compute(waiting, *bench);
    const std::scoped_lock lock(mutex_);
    if (bench) idle_benches_.push_back(std::move(bench));
    return true;
  }

 private:
  /// All that one run at a time needs.
  struct Bench {
    SessionState state;
    std::unique_ptr<Stream> stream;
    PreparedRun run = {};
    std::vector<Tensor> inputs = {};
    std::vector<Tensor> outputs = {};
  };

  /// A user's function may draw random numbers of its own.
  static bool is_steady(const data::Source& source) {
    return !data::is_mapped(source) && source.format() != "function";
  }

  std::unique_ptr<Bench> borrow_bench() {
    if (const std::scoped_lock lock(mutex_); !idle_benches_.empty()) {
      std::unique_ptr<Bench> bench = std::move(idle_benches_.back());
      idle_benches_.pop_back();
      return bench;
    }
    auto bench =
        std::make_unique<Bench>(Bench{{graph_, 0, environment_}, environment_.backend->stream()});
    bench->run = bench->state.prepare(signature_);
    bench->outputs = bench->run.allocate_outputs();
    for (const Signature::Input& input : signature_.inputs)
      bench->inputs.emplace_back(input.node->outputs[0].dtype, input.shape);
    return bench;
  }

  bool take_kept(const Slot& slot) const {
    if (slot.number < first_steady_) return false;
    for (std::size_t i = 0; i < caches_.size(); ++i) {
      const std::byte* kept = caches_[i]->find(slot.number - first_steady_);
      if (kept == nullptr) return false;
      std::copy_n(kept, column_bytes_[field_count_ + i], slot.columns[field_count_ + i]);
    }
    return true;
  }

  void read_inputs(const Slot& slot, std::int64_t row, Bench& bench) const {
    std::vector<std::byte*> fields = slot.columns;
    fields.resize(field_count_);
    for (std::size_t i = 0; i < input_fields_.size(); ++i)
      fields[input_fields_[i]] = bench.inputs[i].rows(row, 1).mutable_bytes();
    slot.source->reader().read(slot.visit, fields);
    for (const std::size_t field : input_fields_)
      std::copy_n(fields[field], column_bytes_[field], slot.columns[field]);
  }

  /// The rows after those of `slots` hold earlier samples, or zeros.
  void compute(const std::vector<const Slot*>& slots, Bench& bench) const {
    bench.state.run(bench.run, bench.inputs, bench.outputs, {*bench.stream, pool_});
    for (std::size_t i = 0; i < caches_.size(); ++i) {
      const std::size_t bytes = column_bytes_[field_count_ + i];
      const std::byte* row = bench.outputs[i].bytes();
      for (const Slot* slot : slots) {
        std::copy_n(row, bytes, slot->columns[field_count_ + i]);
        if (slot->number >= first_steady_) caches_[i]->keep(slot->number - first_steady_, row);
        row += bytes;
      }
    }
  }

  Graph graph_;
  /// Without a limit: each trial's has been held against its own part.
  Environment environment_;
  Pool pool_;
  /// Every run has this many, so that a sample's features do not depend on its neighbours.
  std::int64_t rows_;
  Signature signature_;
  std::vector<std::size_t> column_bytes_;
  std::size_t field_count_ = 0;
  /// For each of the signature's inputs.
  std::vector<std::size_t> input_fields_;
  std::int64_t first_steady_ = 0;
  std::vector<std::shared_ptr<FeatureCache>> caches_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Bench>> idle_benches_;
};

}  // namespace

StagePlan plan_stage(const std::vector<const PlannedTrial*>& trials) {
  const std::size_t fields = trials.front()->data->dataset().train.fields().size();
  StagePlan plan;
  std::set<std::string> wanted;
  std::vector<const Node*> features;
  for (const PlannedTrial* trial : trials) {
    const Trunk& trunk = trial->graph.trunk;
    wanted.insert(trunk.fields.begin(), trunk.fields.end());
    std::vector<std::size_t>& columns = plan.columns.emplace_back(fields);
    std::iota(columns.begin(), columns.end(), 0);
    for (const Trunk::Feature& feature : trunk.features) {
      const std::size_t place = std::ranges::find(features, feature.stored) - features.begin();
      if (place == features.size()) features.push_back(feature.stored);
      columns.push_back(fields + place);
    }
  }
  if (!features.empty())
    plan.stage = std::make_unique<TrunkStage>(*trials.front(), wanted, features);
  if (const TrainingData& data = *trials.front()->data; data.most_steps() > 0)
    plan.stage = data::padding_stage(data.dataset().train.fields(), data.most_steps());
  return plan;
}

}  // namespace covey
