#include "train/feature_store.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/memory.h"
#include "compiler/precision.h"
#include "train/trunk.h"

namespace covey {
namespace {

/// Weights are the same only if they are in the same memory; rates and the like go by value.
std::string key_of(const Node& node) {
  constexpr std::size_t kMostBytesByValue = 64;
  const auto& [dtype, shape] = node.outputs[0];
  std::string key = fmt::format("{} {} {}", definition_of(node.op).name, dtype, shape);
  for (const Edge input : node.inputs) key += fmt::format(" #{}:{}", input.node->id, input.output);
  for (const auto& [name, list] : node.attributes.entries()) {
    key += " " + name;
    for (const std::int64_t number : list) key += fmt::format(" {}", number);
  }
  if (node.op == Op::input) return key + "=" + node.label;
  if (node.constant.byte_size() <= kMostBytesByValue)
    return key + "=" + std::string(bytes_of(node.constant));
  return key + fmt::format("@{}", static_cast<const void*>(node.constant.bytes()));
}

Node constant_of(const Tensor& tensor) {
  return {.op = Op::constant, .outputs = {{tensor.dtype(), tensor.shape()}}, .constant = tensor};
}

}  // namespace

Shape with_open_sizes(const Shape& shape, std::int64_t size) {
  std::vector<std::int64_t> sizes(shape.begin(), shape.end());
  std::ranges::replace(sizes, kAny, size);
  return Shape(sizes);
}

double products_per_sample(const Node& node) {
  constexpr std::int64_t kUsualSteps = 64;
  const Shape sample = with_open_sizes(node.outputs[0].shape, kUsualSteps).slice(1);
  if (node.op == Op::recurrent) {
    return static_cast<double>(sample[0]) * static_cast<double>(node.inputs[1].type().shape.size() +
                                                                node.inputs[2].type().shape.size());
  }
  if (node.op != Op::matmul && node.op != Op::conv2d && node.op != Op::conv2d_transpose) return 0;
  const Shape weight = with_open_sizes(node.inputs[1].type().shape, kUsualSteps);
  const std::int64_t each = node.op == Op::matmul ? weight[-2] : weight.slice(0, 3).size();
  return static_cast<double>(sample.size()) * static_cast<double>(each);
}

Signature signature_of(const std::vector<const Node*>& features, std::int64_t rows,
                       std::int64_t steps) {
  Signature signature;
  for (const Node* feature : features) signature.outputs.push_back({feature});
  for (const Node* node : ancestors(signature.outputs)) {
    if (node->op == Op::input)
      signature.inputs.push_back(
          {node, with_open_sizes(node->outputs[0].shape.with(0, rows), steps)});
  }
  return signature;
}

FeatureCache::FeatureCache(std::int64_t samples, std::size_t sample_bytes)
    : sample_bytes_(sample_bytes), memory_(allocate(samples * sample_bytes)), states_(samples) {}

const std::byte* FeatureCache::find(std::int64_t sample) const {
  const bool is_kept = sample < std::ssize(states_) && states_[sample] == State::full;
  return is_kept ? memory_.get() + sample * sample_bytes_ : nullptr;
}

void FeatureCache::keep(std::int64_t sample, const std::byte* bytes) {
  State expected = State::empty;
  if (sample >= std::ssize(states_) ||
      !states_[sample].compare_exchange_strong(expected, State::filling)) {
    return;
  }
  std::copy_n(bytes, sample_bytes_, memory_.get() + sample * sample_bytes_);
  states_[sample] = State::full;
}

const Node& FeatureStore::add(const Node& feature, const NamedTensors& weights,
                              Precision precision) {
  std::map<const Node*, const Node*> copies;
  const Edge root{&feature};
  for (const Node* original : ancestors({&root, 1})) {
    Node node = *original;
    if (node.op == Op::variable) {
      // What lends only its shape to an `element_count` need not be the trunk's.
      if (!weights.contains(node.label)) continue;
      node = constant_of(weights.at(node.label));
    }
    if (node.op == Op::element_count)
      node = constant_of(Tensor::scalar(static_cast<float>(known_count(node))));
    if (!std::ranges::all_of(node.inputs, [&](Edge input) { return copies.contains(input.node); }))
      continue;
    for (Edge& input : node.inputs) input.node = copies.at(input.node);
    mark_precision(node.op, precision, node.attributes);
    const Node*& stored = nodes_[key_of(node)];
    if (stored == nullptr) stored = &graph_.state().add(std::move(node));
    copies[original] = stored;
  }
  return *copies.at(&feature);
}

std::vector<std::shared_ptr<FeatureCache>> FeatureStore::caches(
    const TrainingData& data, const std::vector<const Node*>& features, std::int64_t samples) {
  std::int64_t new_bytes = 0;
  for (const Node* feature : features) {
    if (!caches_.contains({&data, feature}))
      new_bytes += static_cast<std::int64_t>(sample_bytes(*feature));
  }
  if (new_bytes > 0) samples = std::min(samples, cache_bytes_left_ / new_bytes);
  cache_bytes_left_ -= samples * new_bytes;
  std::vector<std::shared_ptr<FeatureCache>> found;
  for (const Node* feature : features) {
    std::shared_ptr<FeatureCache>& cache = caches_[{&data, feature}];
    if (!cache) cache = std::make_shared<FeatureCache>(samples, sample_bytes(*feature));
    found.push_back(cache);
  }
  return found;
}

}  // namespace covey
