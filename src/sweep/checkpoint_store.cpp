#include "sweep/checkpoint_store.h"

#include <map>
#include <mutex>

#include "formats/safetensors.h"
#include "formats/storage.h"
#include "models/model_files.h"
#include "models/model_state.h"

namespace covey {
namespace {

class FolderStore final : public CheckpointStore {
 public:
  FolderStore(const RunFolder& folder, bool is_root, bool fits_in_memory)
      : folder_(folder), is_root_(is_root), fits_in_memory_(fits_in_memory) {}

  bool is_durable() const override { return true; }

  std::optional<Checkpoint> load(std::size_t trial, std::vector<std::string>& warnings) override {
    return folder_.load(trial, warnings);
  }

  void save(TrialRunner& runner, TrialUpdate& update, bool) override {
    if (const auto checkpoint = runner.take_checkpoint())
      folder_.save(update.result.index, *checkpoint);
    // A common model by itself must not take the place of one that has its groups.
    const bool with_model = update.is_at_rest && !update.awaits_groups;
    folder_.record(update.result, with_model);
    if (with_model && !fits_in_memory_) update.result.trained = nullptr;
  }

  void save_with_groups(TrialUpdate& update) override {
    folder_.record(update.result, true);
    update.result.trained = nullptr;  // It would keep the log open.
  }

  std::filesystem::path group_log(std::size_t trial) const override {
    return folder_.group_log(trial);
  }

  void record_end(const TrialResult& result) override {
    if (is_root_) folder_.record(result, false);
  }

  std::function<Model()> model_of(const BuiltTrial& trial) const override {
    return folder_.model_of(trial);
  }

 private:
  const RunFolder& folder_;
  bool is_root_;
  bool fits_in_memory_;
};

/// Any thread may read it back, also after the sweep is gone.
class SpillFile : public std::enable_shared_from_this<SpillFile> {
 public:
  /// Returns what reads them back.
  std::function<std::string()> add(std::string_view bytes) {
    const std::scoped_lock lock(mutex_);
    const std::int64_t offset = spool_.size();
    spool_.append(bytes);
    return [self = shared_from_this(), offset, count = std::ssize(bytes)] {
      const std::scoped_lock reading(self->mutex_);
      return self->spool_.read_string(offset, count);
    };
  }

 private:
  std::mutex mutex_;
  formats::Spool spool_{0};
};

class TemporaryStore final : public CheckpointStore {
 public:
  explicit TemporaryStore(bool fits_in_memory)
      : file_(fits_in_memory ? nullptr : std::make_shared<SpillFile>()) {}

  bool is_durable() const override { return false; }

  std::optional<Checkpoint> load(std::size_t trial, std::vector<std::string>&) override {
    const auto found = checkpoints_.extract(trial);
    return found ? std::optional(found.mapped()()) : std::nullopt;
  }

  void save(TrialRunner& runner, TrialUpdate& update, bool is_stopping) override {
    TrialResult& result = update.result;
    if (!update.is_at_rest) return;
    if (result.status == Status::unfinished && !is_stopping) {
      if (auto checkpoint = runner.take_checkpoint())
        checkpoints_[result.index] = keep(std::move(*checkpoint));
    }
    if (result.trained && !update.awaits_groups) result.trained = keep(result.trained());
  }

  void save_with_groups(TrialUpdate& update) override {
    update.result.trained = keep(update.result.trained());
  }

  void record_end(const TrialResult& result) override { checkpoints_.erase(result.index); }

  void pack(TrialUpdate& update) const override {
    if (!update.is_at_rest) return;
    if (const auto found = checkpoints_.find(update.result.index); found != checkpoints_.end())
      update.checkpoint = encode_checkpoint(found->second(), "");
    if (update.result.trained) update.model = update.result.trained().to_bytes();
  }

  void unpack(TrialUpdate& update, const BuiltTrial& trial) override {
    const std::string checkpoint = std::exchange(update.checkpoint, {});
    const std::string model = std::exchange(update.model, {});
    if (!checkpoint.empty()) checkpoints_[trial.index] = keep(decode_checkpoint(checkpoint, ""));
    if (!model.empty() && !update.result.trained)
      update.result.trained = keep(Model::from_bytes(model, load_options_for(trial.graph.model)));
  }

 private:
  std::function<Checkpoint()> keep(Checkpoint checkpoint) {
    if (!file_) return [kept = std::move(checkpoint)] { return kept; };
    return [read = file_->add(encode_checkpoint(checkpoint, ""))] {
      return decode_checkpoint(read(), "");
    };
  }

  std::function<Model()> keep(const Model& model) {
    if (!file_) return [model] { return model; };
    return [graph = model.state().shared_graph(), groups = model.state().groups(),
            read = file_->add(formats::encode_safetensors(model.state().weights()))] {
      return Model(
          std::make_shared<ModelState>(graph, formats::decode_safetensors(read()), groups));
    };
  }

  std::shared_ptr<SpillFile> file_;
  std::map<std::size_t, std::function<Checkpoint()>> checkpoints_;
};

}  // namespace

std::unique_ptr<CheckpointStore> make_checkpoint_store(const RunFolder* folder, bool is_root,
                                                       bool fits_in_memory) {
  if (folder != nullptr) return std::make_unique<FolderStore>(*folder, is_root, fits_in_memory);
  return std::make_unique<TemporaryStore>(fits_in_memory);
}

}  // namespace covey
