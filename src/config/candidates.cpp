#include "config/candidates.h"

#include "config/complete_config.h"
#include "config/datasets.h"
#include "config/loaded_model.h"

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
    model_.complete_data(section("data"));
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
    return data;
  }

  Trial trial_for(const std::shared_ptr<TrainingData>& data) override {
    Trial trial = setting_.training.trial;
    trial.loss = read_loss(section("train"), *data);
    model_.complete_trial(data, trial);
    check_metric(section("sweep"), *data);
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

}  // namespace

Candidates open_candidates(SweepConfig config, const models::Download& download,
                           data::Edition edition) {
  const auto opened =
      std::make_shared<Opened>(Opened{Datasets(edition), Networks(config.context.folder, download),
                                      std::make_shared<Identity>(identity_of(config.space))});
  Candidates candidates;
  for (SettingConfig& setting : config.settings)
    candidates.push_back(std::make_unique<ConfiguredTrial>(std::move(setting), opened));
  return candidates;
}

}  // namespace covey::config
