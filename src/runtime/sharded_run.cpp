#include "runtime/sharded_run.h"

#include <algorithm>
#include <cstring>

#include "backend/cpu/float_mode.h"
#include "backend/cpu/simd/rows.h"
#include "base/dtype.h"
#include "base/fail.h"
#include "base/memory.h"
#include "formats/json.h"

namespace covey {
namespace {

using formats::Json;
using Kind = ShardRule::Kind;

std::vector<std::int64_t> offsets_of(const std::vector<SplitRun::Handed>& means) {
  std::vector<std::int64_t> offsets = {0};
  for (const SplitRun::Handed& mean : means)
    offsets.push_back(offsets.back() + round_up<std::int64_t>(mean.edge.type().shape.size(),
                                                              kAlignment / sizeof(float)));
  return offsets;
}

Tensor view_of(const SplitRun::Handed& mean, float* first) {
  return Tensor::borrow(DType::f32, mean.edge.type().shape, reinterpret_cast<std::byte*>(first));
}

void scale_floats(float* first, std::int64_t count, double factor) {
  const cpu::FloatMode mode;
  cpu::scale_row(first, count, static_cast<float>(factor));
}

Json tensor_to_json(const Tensor& tensor) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(tensor.bytes());
  return {tensor.dtype(), formats::shape_to_json(tensor.shape()),
          Json::binary({bytes, bytes + tensor.byte_size()})};
}

Tensor tensor_from_json(const Json& json) {
  Tensor tensor(json.at(0).get<DType>(), formats::shape_from_json(json.at(1)));
  std::ranges::copy(json.at(2).get_binary(),
                    reinterpret_cast<std::uint8_t*>(tensor.mutable_bytes()));
  return tensor;
}

Json error_to_json(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DataError& refusal) {
    return {refusal.what(), true};
  } catch (...) {
    return {message_of(error), false};
  }
}

Tensor joined(const std::vector<Tensor>& parts) {
  std::int64_t rows = 0;
  for (const Tensor& part : parts) rows += part.shape()[0];
  Tensor whole(parts[0].dtype(), parts[0].shape().with(0, rows));
  std::byte* to = whole.mutable_bytes();
  for (const Tensor& part : parts) to = std::copy_n(part.bytes(), part.byte_size(), to);
  return whole;
}

}  // namespace

ShardedRun::ShardedRun(const GraphState& graph, const Signature& whole, bool shares_rows)
    : split_(graph, whole),
      shares_rows_(shares_rows),
      offsets_(offsets_of(split_.means)),
      sums_(offsets_.back()) {}

PreparedRun& ShardedRun::prepared(const Signature& signature, const Means& means) {
  std::vector<std::int64_t> key = signature.key();
  key.push_back(means.compile.key());
  return prepared_.find_or_make(key, [&] { return means.state.prepare(signature, means.compile); });
}

double ShardedRun::weight_of(const SplitRun::Handed& handed, std::int64_t shard) const {
  return handed.weight < 0 ? static_cast<double>(cut_.rows_in(shard))
                           : results_[shard][handed.weight].item();
}

void ShardedRun::run(const Batch& batch, const Means& means) {
  cut_ = batch.cut;
  results_.assign(cut_.shards(), {});
  has_drawn_ = false;
  sums_.begin(cut_, means.channel);
  std::exception_ptr error;
  const int rank = means.channel.rank();
  for (std::int64_t shard = cut_.first_shards[rank]; shard < cut_.first_shards[rank + 1]; ++shard) {
    if (error) sums_.next_shard();
    if (!error) error = compute(shard, batch, means);
    sums_.advance(offsets_.back());
  }
  float* sums = sums_.finish(means.deadline);
  share_results(batch, means, error);
  const std::uint64_t draws = means.state.draws();
  if (!split_.update.assignments.empty()) update(sums, batch, means);
  if (has_drawn_) means.state.set_draws(draws + 1);
}

std::exception_ptr ShardedRun::compute(std::int64_t shard, const Batch& batch, const Means& means) {
  float* array = sums_.next_shard();
  Signature signature = split_.of_shard;
  signature.first_row = cut_.first_rows[shard];
  signature.rows = cut_.rows_in(shard);
  signature.inputs.assign(batch.inputs.begin(), batch.inputs.end());
  std::vector<Tensor> inputs(batch.tensors.begin(), batch.tensors.end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_of_batch(batch.inputs[i])) continue;
    inputs[i] = inputs[i].rows(signature.first_row - cut_.first_row_of(means.channel.rank()),
                               signature.rows);
    signature.inputs[i].shape = inputs[i].shape();
  }
  const std::size_t weights = split_.weights.size();
  try {
    PreparedRun& run = prepared(signature, means);
    std::vector<Tensor> outputs;
    for (const auto& [dtype, shape] : run.output_types) {
      const std::size_t mean = outputs.size() - weights;
      const bool is_mean = outputs.size() >= weights && mean < split_.means.size();
      outputs.push_back(is_mean ? view_of(split_.means[mean], array + offsets_[mean])
                                : Tensor(dtype, shape));
      if (!is_mean) results_[shard].push_back(outputs.back());
    }
    std::size_t done = 0;
    const std::function<void(std::size_t)> on_progress = [&](std::size_t results) {
      for (; done < split_.means.size() && weights + done < results; ++done) {
        const std::int64_t size = outputs[weights + done].size();
        scale_floats(array + offsets_[done], size, weight_of(split_.means[done], shard));
        std::fill(array + offsets_[done] + size, array + offsets_[done + 1], 0.0F);
      }
      sums_.advance(offsets_[done]);
    };
    RunResources resources = means.resources;
    resources.on_progress = &on_progress;
    const std::uint64_t draws = means.state.draws();
    means.state.run(run, inputs, outputs, resources);
    means.state.set_draws(draws);
    has_drawn_ = has_drawn_ || run.draws;
    on_progress(outputs.size());
  } catch (DataError& refusal) {
    if (signature.first_row > 0)
      refusal.add_note(
          fmt::format("in the shard that starts at row {} of the batch", signature.first_row));
    return std::current_exception();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

std::string ShardedRun::message_of(int rank, const std::exception_ptr& error) const {
  Json own = {{"has_drawn", has_drawn_},
              {"error", error ? error_to_json(error) : Json()},
              {"shards", Json::array()}};
  for (std::int64_t shard = cut_.first_shards[rank]; !error && shard < cut_.first_shards[rank + 1];
       ++shard) {
    Json& tensors = own["shards"].emplace_back(Json::array());
    const std::size_t first_output = results_[shard].size() - split_.outputs.size();
    for (const Tensor& tensor : results_[shard]) {
      const auto* output =
          tensors.size() >= first_output ? &split_.outputs[tensors.size() - first_output] : nullptr;
      const bool stays =
          !shares_rows_ && output != nullptr && *output && (*output)->kind == Kind::joined;
      tensors.push_back(
          tensor_to_json(stays ? Tensor(tensor.dtype(), tensor.shape().with(0, 0)) : tensor));
    }
  }
  std::string bytes;
  Json::to_cbor(own, bytes);
  return bytes;
}

void ShardedRun::share_results(const Batch& batch, const Means& means,
                               const std::exception_ptr& error) {
  Channel& channel = means.channel;
  if (channel.size() == 1 && error) std::rethrow_exception(error);
  if (channel.size() == 1) return;
  const std::string bytes = message_of(channel.rank(), error);
  int rank = 0;
  for (const std::string& message : channel.exchange(bytes, means.deadline)) {
    const Json other = Json::from_cbor(message);
    if (rank == channel.rank() && error) std::rethrow_exception(error);
    if (const Json& failure = other.at("error"); !failure.is_null()) {
      if (failure.at(1).get<bool>()) throw DataError(failure.at(0).get<std::string>());
      throw Error(failure.at(0).get<std::string>());
    }
    has_drawn_ = has_drawn_ || other.at("has_drawn").get<bool>();
    for (std::size_t shard = 0; rank != channel.rank() && shard < other.at("shards").size();
         ++shard) {
      for (const Json& tensor : other.at("shards")[shard])
        results_[batch.cut.first_shards[rank] + shard].push_back(tensor_from_json(tensor));
    }
    ++rank;
  }
}

Tensor ShardedRun::combined(const SplitRun::Handed& handed, std::size_t place) const {
  std::vector<Tensor> parts;
  for (const std::vector<Tensor>& results : results_) parts.push_back(results[place]);
  if (handed.kind == Kind::joined) return joined(parts);
  const cpu::FloatMode mode;
  std::vector<double> sums(parts[0].size());
  double total = 0;
  for (std::int64_t shard = 0; shard < cut_.shards(); ++shard) {
    if (parts[shard].shape() != parts[0].shape())
      fail<ShapeError>("an output has shape {} in one shard, and {} in another", parts[0].shape(),
                       parts[shard].shape());
    const double weight = handed.kind == Kind::mean ? weight_of(handed, shard) : 1;
    total += weight;
    with_element_type(parts[shard].dtype(), [&]<class T>(T) {
      std::ranges::transform(sums, parts[shard].values<T>(), sums.begin(),
                             [&](double sum, T value) { return sum + weight * value; });
    });
  }
  for (double& sum : sums) {
    if (handed.kind == Kind::mean && total != 0) sum /= total;
    if (parts[0].dtype() == DType::boolean) sum = sum > 0 ? 1 : 0;
  }
  return Tensor(parts[0].shape(), sums).to(parts[0].dtype());
}

void ShardedRun::update(float* sums, const Batch& batch, const Means& means) {
  Signature signature = split_.update;
  std::vector<Tensor> inputs;
  const auto feed = [&](Edge edge, Tensor tensor) {
    signature.inputs.push_back({edge.node, tensor.shape(), false, edge.output});
    inputs.push_back(std::move(tensor));
  };
  for (std::size_t i = 0; i < split_.means.size(); ++i) {
    const SplitRun::Handed& mean = split_.means[i];
    double total = 0;
    for (std::int64_t shard = 0; shard < cut_.shards(); ++shard) total += weight_of(mean, shard);
    if (total != 0) scale_floats(sums + offsets_[i], offsets_[i + 1] - offsets_[i], 1 / total);
    feed(mean.edge, view_of(mean, sums + offsets_[i]));
  }
  for (std::size_t i = 0; i < split_.others.size(); ++i)
    feed(split_.others[i].edge, combined(split_.others[i], split_.weights.size() + i));
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
    if (is_of_batch(batch.inputs[i])) continue;
    signature.inputs.push_back(batch.inputs[i]);
    inputs.push_back(batch.tensors[i]);
  }
  means.state.run(prepared(signature, means), inputs, {}, means.resources);
}

std::vector<Tensor> ShardedRun::outputs() const {
  std::vector<Tensor> all;
  std::size_t place = split_.weights.size() + split_.others.size();
  for (const std::optional<SplitRun::Handed>& output : split_.outputs) {
    all.push_back(output ? combined(*output, place) : results_[0][place]);
    ++place;
  }
  return all;
}

}  // namespace covey
