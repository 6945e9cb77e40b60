#include "sweep/shelf.h"

#include <mutex>

#include "formats/safetensors.h"
#include "formats/storage.h"
#include "models/model_state.h"

namespace covey {

class Shelf::File : public std::enable_shared_from_this<File> {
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

Shelf::Shelf(bool fits_in_memory) : file_(fits_in_memory ? nullptr : std::make_shared<File>()) {}

void Shelf::put(std::size_t trial, Checkpoint checkpoint) {
  if (file_) {
    checkpoints_[trial] = [read = file_->add(encode_checkpoint(checkpoint, ""))] {
      return decode_checkpoint(read(), "");
    };
  } else {
    checkpoints_[trial] = [kept = std::move(checkpoint)] { return kept; };
  }
}

std::optional<Checkpoint> Shelf::take(std::size_t trial) {
  const auto found = checkpoints_.extract(trial);
  return found ? std::optional(found.mapped()()) : std::nullopt;
}

std::function<Model()> Shelf::keep(const Model& model) {
  if (!file_) return [model] { return model; };
  return [graph = model.state().shared_graph(),
          read = file_->add(formats::encode_safetensors(model.state().weights()))] {
    return Model(std::make_shared<ModelState>(graph, formats::decode_safetensors(read())));
  };
}

}  // namespace covey
