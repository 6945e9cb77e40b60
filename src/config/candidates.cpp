#include "config/candidates.h"

#include "config/complete_config.h"
#include "config/datasets.h"
#include "config/loaded_model.h"
#include "sweep/stored_order.h"

namespace covey::config {
namespace {

/// What the settings of one config share.
struct Opened {
  Datasets datasets;
  Networks networks;
  std::shared_ptr<const Identity> search;
};

class ConfiguredTrial final : public Candidate {
 public:
  ConfiguredTrial(SettingConfig setting, std::shared_ptr<Opened> opened)
      : setting_(std::move(setting)),
        opened_(std::move(opened)),
        model_(setting_.model, section("model"), opened_->networks) {
    model_.complete_data(section("data"), setting_.data);
    splits_ = opened_->datasets.splits_of(setting_.data, section("data"));
  }

  std::shared_ptr<TrainingData> data_of(const std::optional<Fold>& fold) override {
    const DataConfig& config = setting_.data;
    std::string origin = config.validation.value_or(config.train).origin;
    if (config.fold) origin = find(section("data"), "fold")->origin;
    if (fold) origin = section("sweep").origin;
    auto data = at_place(
        origin, [&] { return splits_->of(fold ? fold : config.fold, model_.start_from()); });
    at_place(section("data").origin, [&] { data->targets(); });
    check_metric(section("sweep"), *data);
    return data;
  }

  std::shared_ptr<TrainingData> unsplit_data() override {
    return splits_->unsplit(model_.start_from());
  }

  Trial trial_for(const std::shared_ptr<TrainingData>& data) override {
    Trial trial = setting_.training.trial;
    trial.loss = read_loss(section("train"), *data);
    model_.complete_trial(data, trial);
    return trial;
  }

  std::shared_ptr<const TrialConfig> config_of(const TrialRequest& request,
                                               const Ranking& ranking) override {
    Item text = setting_.root;
    find(text, "seed")->value = request.trial.seed;
    if (const std::optional<Fold>& fold = request.fold)
      put(*find(text, "data"), "fold", {Table{{"index", {fold->index}}, {"count", {fold->count}}}});
    write_schedule_length(*find(text, "train"), request.scheduled().schedule);
    Section(*find(text, "sweep"), "in [sweep]").with_default("metric", {ranking.full_name()});
    check_metric(*find(text, "sweep"), *request.data);
    return std::make_shared<CompleteConfig>(std::move(text), setting_, opened_->search,
                                            model_.checksum());
  }

 private:
  Item& section(std::string_view name) { return *find(setting_.root, name); }

  /// Whether there is validation data may differ between settings.
  static void check_metric(Item& sweep, const TrainingData& data) {
    const Item* metric = find(sweep, "metric");
    if (metric == nullptr) return;
    at_place(metric->origin, [&] {
      Ranking::parse(*metric->as<std::string>(), data.dataset().validation.has_value());
    });
  }

  SettingConfig setting_;
  std::shared_ptr<Opened> opened_;
  LoadedModel model_;
  std::shared_ptr<DataSplits> splits_;
};

std::shared_ptr<Opened> nothing_opened(const SweepConfig& config, const models::Download& download,
                                       data::Edition edition) {
  return std::make_shared<Opened>(Opened{Datasets(edition),
                                         Networks(config.context.folder, download, edition),
                                         std::make_shared<Identity>(identity_of(config.space))});
}

}  // namespace

Candidates open_candidates(SweepConfig config, const models::Download& download,
                           data::Edition edition) {
  const std::shared_ptr<Opened> opened = nothing_opened(config, download, edition);
  Candidates candidates;
  for (SettingConfig& setting : config.settings)
    candidates.push_back(std::make_unique<ConfiguredTrial>(std::move(setting), opened));
  return candidates;
}

Proposer open_proposer(SweepConfig config, const models::Download& download,
                       const RunFolder* folder) {
  const data::Edition edition = folder != nullptr ? folder->edition() : data::Edition::latest;
  if (config.search.sampler == Sampler::random) {
    const FitOptions options = config.options;
    Candidates all = open_candidates(std::move(config), download, edition);
    const bool is_resumed = folder != nullptr && folder->is_resumed();
    return Proposer(is_resumed ? in_stored_order(std::move(all), options, *folder)
                               : std::move(all));
  }
  const std::size_t most = std::exchange(config.settings, {}).size();
  const std::shared_ptr<Opened> opened = nothing_opened(config, download, edition);
  const auto candidates_of = [config, opened, most](const Settings& draw) {
    Candidates candidates;
    for (const Item& values : config.space.settings_for(draw, most))
      candidates.push_back(std::make_unique<ConfiguredTrial>(read_setting(values, config), opened));
    return candidates;
  };
  return {config.space.distributions(), config.search, most, candidates_of};
}

}  // namespace covey::config
