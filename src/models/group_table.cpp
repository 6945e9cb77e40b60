#include "models/group_table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "formats/json_integers.h"

namespace covey {
namespace {

using formats::Json;

/// What comes first in a record. The checksum is of the text and the weights that follow.
struct RecordHead {
  std::uint32_t checksum;
  std::uint32_t text_bytes;
  std::uint64_t weight_bytes;
};

GroupResult group_from_json(const Json& json) {
  const auto count = [&](const char* key) {
    return formats::whole_numbers(json.at(key)).get<std::int64_t>();
  };
  const auto score = [&](const char* key) {
    return json.at(key).is_null() ? std::nan("") : json.at(key).get<double>();
  };
  return {.name = json.at("name"),
          .status =
              choose(choices_of(Of<GroupStatus>()), "status", json.at("status").get<std::string>()),
          .train_samples = count("train_samples"),
          .validation_samples = count("validation_samples"),
          .best_epoch = count("best_epoch"),
          .metric = json.at("metric"),
          .common_score = score("common_score"),
          .score = score("score"),
          .gain = score("gain"),
          .error = json.at("error")};
}

std::string read_whole(const formats::Storage& storage, std::int64_t start, std::int64_t count) {
  std::string bytes = storage.read_string(start, count);
  if (std::ssize(bytes) < count)
    fail<DataError>("the file of the model's groups has been cut short");
  return bytes;
}

}  // namespace

Json group_to_json(const GroupResult& result) {
  return {{"name", result.name},
          {"status", name_of_choice(result.status)},
          {"train_samples", result.train_samples},
          {"validation_samples", result.validation_samples},
          {"best_epoch", result.best_epoch},
          {"metric", result.metric},
          {"common_score", result.common_score},
          {"score", result.score},
          {"gain", result.gain},
          {"error", result.error}};
}

std::vector<const Node*> group_variables(const ModelGraph& model) {
  std::vector<const Node*> variables = model.graph.state().variables();
  std::erase_if(variables, [](const Node* variable) { return variable->role == Role::frozen; });
  std::ranges::sort(variables, {}, &Node::label);
  return variables;
}

std::string encode_group(const GroupResult& result, const NamedTensors& weights) {
  std::string body = formats::write_json(group_to_json(result));
  const std::size_t text_bytes = body.size();
  for (const auto& [name, weight] : weights) body += bytes_of(weight);
  const RecordHead head{crc32c(body), static_cast<std::uint32_t>(text_bytes),
                        body.size() - text_bytes};
  return body.insert(0, reinterpret_cast<const char*>(&head), sizeof(head));
}

GroupTable::GroupTable(const ModelGraph& model) {
  for (const Node* variable : group_variables(model)) {
    variables_[variable->label] = variable->outputs[0];
    weight_bytes_ += static_cast<std::int64_t>(variable->outputs[0].byte_size());
  }
}

std::optional<GroupTable::Entry> GroupTable::read_entry(
    const std::shared_ptr<const formats::Storage>& storage, std::int64_t start) const {
  RecordHead head{};
  if (storage->read(start, std::as_writable_bytes(std::span(&head, 1))) < sizeof(head) ||
      (head.weight_bytes != 0 && std::cmp_not_equal(head.weight_bytes, weight_bytes_)))
    return std::nullopt;
  const auto bytes = static_cast<std::int64_t>(sizeof(head) + head.text_bytes + head.weight_bytes);
  if (head.text_bytes == 0 || bytes > storage->size() - start) return std::nullopt;
  const std::string record = read_whole(*storage, start, bytes);
  const std::string_view body = std::string_view(record).substr(sizeof(head));
  if (crc32c(body) != head.checksum) return std::nullopt;
  GroupResult result = formats::read_json(body.substr(0, head.text_bytes), group_from_json);
  if (result.status == GroupStatus::own && std::cmp_not_equal(head.weight_bytes, weight_bytes_))
    return std::nullopt;
  return Entry{std::move(result), storage, start, bytes, head.checksum};
}

std::int64_t GroupTable::add_records(const std::shared_ptr<const formats::Storage>& storage,
                                     std::int64_t start) {
  while (const std::optional<Entry> entry = read_entry(storage, start)) {
    entries_.insert_or_assign(entry->result.name, *entry);
    start += entry->bytes;
  }
  return start;
}

const GroupTable::Entry* GroupTable::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

NamedTensors GroupTable::weights_of(const Entry& entry) const {
  const std::string bytes =
      read_whole(*entry.storage, entry.start + entry.bytes - weight_bytes_, weight_bytes_);
  NamedTensors weights;
  const char* next = bytes.data();
  for (const auto& [name, type] : variables_) {
    Tensor& weight = weights[name] = Tensor::uninitialized(type.dtype, type.shape);
    std::copy_n(next, weight.byte_size(), reinterpret_cast<char*>(weight.mutable_bytes()));
    next += weight.byte_size();
  }
  return weights;
}

void GroupTable::write(const std::function<void(std::string_view)>& take) const {
  for (const auto& [name, entry] : entries_)
    take(read_whole(*entry.storage, entry.start, entry.bytes));
}

StoredGroups GroupTable::stored() const {
  StoredGroups all;
  for (const auto& [name, entry] : entries_) {
    all.checksum = crc32c({reinterpret_cast<const char*>(&entry.checksum), sizeof(entry.checksum)},
                          all.checksum);
    all.bytes += entry.bytes;
  }
  return all;
}

std::shared_ptr<const formats::Storage> storage_of(std::string_view bytes) {
  auto spool = std::make_shared<formats::Spool>(std::ssize(bytes) + 1);
  spool->append(bytes);
  return spool;
}

}  // namespace covey
