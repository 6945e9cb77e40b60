#include "sweep/identity.h"

#include "base/checksum.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/wording.h"
#include "runtime/weights.h"
#include "sweep/options.h"

namespace covey {
namespace {

std::uint64_t checksum_of(const TrialGraph& trial) {
  std::vector<Edge> roots = trial.model.roots();
  for (const auto& [variable, value] : trial.update.assignments) roots.push_back(edge_of(value));
  for (const Node* variable : trial.model.graph.state().variables()) {
    if (variable->initial.node != nullptr) roots.push_back(variable->initial);
  }
  std::uint64_t sum = 0;
  const auto add = [&](const auto& part) { sum = derive_key(sum, part); };
  // Not by the nodes' ids, which differ between compilers.
  std::map<const Node*, std::uint64_t> sums;
  for (const Node* node : ancestors(roots)) {
    sum = 0;
    add(name_of_op(node->op, node->custom));
    add(node->label);
    add(crc32c(bytes_of(node->constant)));
    for (const Edge input : node->inputs)
      add(fmt::format("{}:{}", sums.at(input.node), input.output));
    for (const TensorType& type : node->outputs) add(to_string(type.shape));
    for (const auto& [name, list] : node->attributes.entries()) {
      add(name);
      for (const std::int64_t number : list) add(number);
    }
    sums[node] = sum;
  }
  sum = 0;
  for (const Edge root : roots) sum += sums.at(root.node);
  for (const auto& [variable, value] :
       match_weights(trial.start_from, trial.model.graph.state(), {}).values)
    sum += derive_key(crc32c(bytes_of(value)), variable->label);  // They come in no fixed order.
  return sum;
}

std::uint64_t checksum_of(const std::vector<GroupSamples>& groups) {
  std::uint64_t sum = 0;
  for (const auto& [name, train, validation] : groups) {
    sum = derive_key(derive_key(sum, name), train.size());
    for (const data::Indices* indices : {&train, &validation}) {
      for (const std::int64_t index : *indices) sum = derive_key(sum, index);
    }
  }
  return sum;
}

/// Adds the options of a struct, with `prefix` before the names of those that belong under it.
template <class Kind>
void add_options(const Kind& options, const std::string& prefix, Identity& identity);

void add_value(const std::string& key, const auto& value, Identity& identity) {
  identity[key] = fmt::format("{}", value);
}

void add_value(const std::string& key, Precision precision, Identity& identity) {
  identity[key] = name_of_choice(precision);
}

void add_value(const std::string& key, const std::vector<std::string>& names, Identity& identity) {
  identity[key] = "[" + join(names) + "]";
}

void add_value(const std::string& key, const std::map<std::string, double>& numbers,
               Identity& identity) {
  for (const auto& [name, number] : numbers)
    add_value(fmt::format("{}.{}", key, name), number, identity);
}

template <class... Kinds>
void add_value(const std::string& key, const std::variant<Kinds...>& choice, Identity& identity) {
  const auto is_function = []<class Kind>(const Kind&) {
    return std::same_as<Kind, nn::FunctionSchedule>;
  };
  identity[key] = std::visit(is_function, choice) ? "a function" : name_of_choice(choice);
  std::visit([&](const auto& kind) { add_options(kind, key + ".", identity); }, choice);
}

template <HasOptions Kind>
void add_value(const std::string& key, const std::optional<Kind>& options, Identity& identity) {
  Identity inner;
  if (options) add_options(*options, "", inner);
  std::vector<std::string> parts;
  for (const auto& [name, value] : inner) parts.push_back(fmt::format("{} = {}", name, value));
  identity[key] = options ? "{ " + join(parts) + " }" : "off";
}

template <class Kind>
void add_options(const Kind& options, const std::string& prefix, Identity& identity) {
  for_each_option<kNotCompared.kBits>(options, [&]<class Row>(const Row& row, const auto& value) {
    if constexpr (Row::has(kAddedLater)) {
      if (const Kind defaults{}; value == row.in(defaults)) return;
    }
    add_value(Row::has(kBesideParent) ? row.name : prefix + row.name, value, identity);
  });
}

std::string text_of_values(const search::Choice& values) {
  std::vector<std::string> parts;
  for (const Setting& value : values)
    parts.push_back(std::visit([](const auto& each) { return fmt::format("{}", each); }, value));
  return "[" + join(parts) + "]";
}

std::string text_of_values(const auto& range) {
  return fmt::format("{} from {} to {}", name_of_choice(search::Distribution(range)), range.low,
                     range.high);
}

}  // namespace

Identity identity_of(const Search::Space& space, const SearchOptions& options) {
  Identity identity = {{std::string(kSamplerKey), name_of_choice(options.sampler)},
                       {"sweep.round_size", std::to_string(options.round_size)},
                       {"sweep.seed", std::to_string(options.seed)}};
  for (const auto& [key, distribution] : space) {
    identity["sweep.random." + key] =
        std::visit([](const auto& kind) { return text_of_values(kind); }, distribution);
  }
  return identity;
}

Identity identity_of(const FitOptions& options, const detail::Outcome& outcome) {
  Identity identity = {{"metric", outcome.metric}, {"goal", name_of_choice(outcome.goal)}};
  add_options(options, "", identity);
  return identity;
}

Identity identity_of(const TrainingData& data, const Pool& pool) {
  const data::Dataset& dataset = data.dataset();
  Identity identity = {{"data.seed", std::to_string(dataset.seed)},
                       {"data.shuffle", dataset.shuffle ? "true" : "false"}};
  const auto add = [&](std::string_view role, const data::Source& source) {
    identity[fmt::format("the {} data", role)] =
        fmt::format("{} with the checksum {:016x}", count_of(source.size(), "sample"),
                    checksum_of(source, pool));
  };
  add("training", dataset.train);
  if (dataset.validation) add("validation", *dataset.validation);
  if (data.test()) add("test", *data.test());
  if (!data.groups().empty()) {
    identity["the groups"] =
        fmt::format("{} with the checksum {:016x}", count_of(std::ssize(data.groups()), "group"),
                    checksum_of(data.groups()));
  }
  if (const std::string& transforms = dataset.train.reader().schema().transforms;
      !transforms.empty())
    identity["the list of transforms"] = transforms;
  if (const std::int64_t label = data::preprocessing_of(dataset.train).positive_label; label != 1)
    identity["the positive class"] = std::to_string(label);
  return identity;
}

Identity identity_of(const Trial& trial, const TrialGraph* built) {
  Identity identity;
  add_options(trial, "", identity);
  if (built != nullptr && built->per) add_options(trial.per, "per.", identity);
  if (built != nullptr)
    identity[std::string(kGraphKey)] = fmt::format("{:016x}", checksum_of(*built));
  return identity;
}

}  // namespace covey
