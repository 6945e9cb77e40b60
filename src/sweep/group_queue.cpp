#include "sweep/group_queue.h"

#include <algorithm>

namespace covey {

std::vector<const GroupSamples*> GroupQueue::open_log(const TrialUpdate& update) {
  const BuiltTrial& trial = *trials_[update.result.index];
  // Without a run folder, every trial keeps its log.
  const double memory_bytes =
      std::min<double>(trials_.memory_bytes() / 4 / static_cast<double>(trials_.size()),
                       formats::Spool::kUsualMemory);
  common_ = update.result.trained();
  log_.emplace(store_.group_log(trial.index), *common_, trial.graph.per->epochs,
               static_cast<std::int64_t>(memory_bytes));
  const std::shared_ptr<const GroupTable> finished = log_->table();
  std::vector<const GroupSamples*> due;
  for (const GroupSamples& group : trial.data->groups()) {
    if (finished->find(group.name) == nullptr) due.push_back(&group);
  }
  return due;
}

std::optional<TrialUpdate> GroupQueue::work() {
  if (waiting_.empty()) return std::nullopt;
  if (!wave_) {
    std::vector<const GroupSamples*> due = open_log(waiting_.front());
    if (!due.empty() && !stop_.stop_requested()) {
      wave_ = std::make_unique<GroupWave>(
          *trials_[waiting_.front().result.index], *common_, std::move(due), trials_.memory_bytes(),
          [this](std::string_view record) { log_->add(record); }, stop_);
    }
  }
  if (wave_ && !wave_->wait(std::chrono::milliseconds(50))) return std::nullopt;
  samples_ = samples();
  wave_.reset();
  TrialUpdate update = std::move(waiting_.front());
  waiting_.pop_front();
  return finish(std::move(update));
}

std::optional<TrialUpdate> GroupQueue::recover(TrialUpdate update) {
  if (!open_log(update).empty()) return std::nullopt;
  return finish(std::move(update));
}

TrialUpdate GroupQueue::finish(TrialUpdate update) {
  TrialResult& result = update.result;
  const BuiltTrial& trial = *trials_[result.index];
  const std::shared_ptr<GroupTable> table = log_->table();
  std::string unfinished;
  for (const auto& [name, train, validation] : trial.data->groups()) {
    if (table->find(name) != nullptr) {
      update.samples += std::ssize(train) * trial.graph.per->epochs;
    } else {
      unfinished += encode_group({name, GroupStatus::unfinished, std::ssize(train),
                                  std::ssize(validation), 0, trial.graph.ranking.metric},
                                 {});
    }
  }
  table->add_records(storage_of(unfinished));
  Model model(std::make_shared<ModelState>(common_->state().shared_graph(),
                                           common_->state().weights(), table));
  log_.reset();
  common_.reset();
  for (const auto& [name, score] :
       model.evaluate(*trial.data->dataset().validation, trial.predict_options()))
    result.metrics[std::string(kValidationPrefix) + name] = score;
  update.awaits_groups = !unfinished.empty();
  if (update.awaits_groups) result.status = Status::unfinished;
  result.trained = [model] { return model; };
  store_.save_with_groups(update);
  return update;
}

}  // namespace covey
