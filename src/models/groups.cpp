// Looking into a model that has groups, and taking one out or putting one in.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/cell_values.h"
#include "formats/json.h"
#include "models/average.h"

namespace covey {
namespace {

/// The members of a model, or the model itself, each with its share and its owner.
struct Members {
  std::vector<Model> models = {};
  std::vector<double> shares = {};
  std::vector<std::string> owners = {};

  /// Those of `whole` that `keeps(owner)`.
  template <class Keeps>
  static Members of(const Model& whole, const Keeps& keeps) {
    const ModelState& state = whole.state();
    const std::vector<Model> all = members_or_itself(whole);
    Members kept;
    for (std::size_t place = 0; place < all.size(); ++place) {
      if (!keeps(state.owner_of(place))) continue;
      kept.models.push_back(all[place]);
      kept.shares.push_back(state.shares().empty() ? 1 : state.shares()[place]);
      kept.owners.emplace_back(state.owner_of(place));
    }
    return kept;
  }

  static Members owned_by(const Model& whole, std::string_view name) {
    return of(whole, [&](std::string_view owner) { return owner == name; });
  }

  Model assembled() const {
    const bool is_plain = std::ranges::all_of(owners, &std::string::empty) &&
                          std::ranges::count(shares, 1.0) == std::ssize(shares);
    return assemble(models, is_plain ? std::vector<double>() : shares, owners);
  }
};

/// `name` as the model reads it in a cell.
std::string as_in_a_cell(const Model& model, std::string_view name) {
  for (const Model& member : members_or_itself(model)) {
    const auto table = member.state().graph().preprocessing.find<data::TableCoding>();
    if (member.state().groups() && table && table->per)
      return data::category_in(name, {.coding = *table->per, .is_literal = true});
  }
  return std::string(name);
}

void require_groups(const Model& model) {
  if (!model.state().has_groups())
    fail<ArgumentError>("the model has no groups, since its data was opened without per");
}

const GroupTable::Entry* entry_in(const ModelState& model, std::string_view name) {
  return model.groups() ? model.groups()->find(name) : nullptr;
}

NamedTensors weights_for(const ModelState& model, std::string_view name) {
  const GroupTable::Entry* entry = entry_in(model, name);
  NamedTensors weights;
  if (entry != nullptr && entry->result.status == GroupStatus::own)
    weights = model.groups()->weights_of(*entry);
  weights.insert(model.weights().begin(), model.weights().end());
  return weights;
}

/// Whether they compute their outputs alike from equal weights, whichever of those were frozen.
bool have_one_network(const ModelGraph& a, const ModelGraph& b) {
  const auto nodes_of = [](const ModelGraph& model) {
    return ancestors(ModelGraph{.graph = model.graph, .outputs = model.outputs}.roots());
  };
  const std::vector<const Node*> first = nodes_of(a);
  const std::vector<const Node*> second = nodes_of(b);
  std::map<const Node*, const Node*> twins;
  const auto are_twins = [&](Edge x, Edge y) {
    return twins[x.node] == y.node && x.output == y.output;
  };
  return std::ranges::equal(first, second, [&](const Node* x, const Node* y) {
    twins[x] = y;
    return x->op == y->op && x->label == y->label && x->outputs == y->outputs &&
           x->attributes.entries() == y->attributes.entries() &&
           bytes_of(x->constant) == bytes_of(y->constant) &&
           std::ranges::equal(x->inputs, y->inputs, are_twins);
  });
}

bool have_one_coding(const data::Preprocessing& a, const data::Preprocessing& b) {
  const auto parts_of = [](const data::Preprocessing& preprocessing) {
    formats::Json rest = data::preprocessing_to_json(preprocessing);
    rest.erase("table");
    rest.erase("mean_weight");
    const auto table = preprocessing.get<data::TableCoding>();
    return std::tuple(rest, table.features, table.targets,
                      table.text ? table.text->vocabulary.words() : std::vector<std::string>(),
                      table.text && table.text->tokenizer ? table.text->tokenizer->checksum() : 0);
  };
  return parts_of(a) == parts_of(b);
}

/// Whether a group of `model` can be given the weights of `other`, and then predicts as that does.
bool fits_into(const ModelState& model, const ModelState& other) {
  if (!model.groups() ||
      !have_one_coding(model.graph().preprocessing, other.graph().preprocessing) ||
      !have_one_network(model.graph(), other.graph()))
    return false;
  return std::ranges::all_of(other.weights(), [&](const auto& entry) {
    const Node* own = model.graph().graph.state().find_variable(entry.first);
    return own == nullptr || own->role != Role::frozen ||
           bytes_of(entry.second) == bytes_of(model.weights().at(entry.first));
  });
}

GroupResult replaced(std::string_view name) {
  return {.name = std::string(name), .status = GroupStatus::own};
}

Model with_weights_of(const ModelState& model, std::string_view name, const ModelState& other) {
  NamedTensors weights;
  for (const Node* variable : group_variables(model.graph())) {
    const std::string& label = variable->label;
    const bool is_alike = other.weights().contains(label) &&
                          other.weights().at(label).shape() == variable->outputs[0].shape;
    weights[label] = (is_alike ? other : model).weights().at(label);
  }
  auto table = std::make_shared<GroupTable>(*model.groups());
  table->add_records(storage_of(encode_group(replaced(name), weights)));
  return Model(
      std::make_shared<ModelState>(model.shared_graph(), model.weights(), std::move(table)));
}

/// The model that a group gets, or with "" the common one.
Model model_for(const Model& whole, std::string_view name) {
  Members members = Members::owned_by(whole, name);
  if (members.models.empty()) members = Members::owned_by(whole, "");
  members.owners.clear();
  for (Model& member : members.models)
    member = Model(std::make_shared<ModelState>(member.state().shared_graph(),
                                                weights_for(member.state(), name)));
  return members.assembled();
}

bool has_group(const Model& model, std::string_view name) {
  const auto has_it = [&](const Model& member) {
    return entry_in(member.state(), name) != nullptr;
  };
  return (!name.empty() && std::ranges::count(model.state().owners(), name) > 0) ||
         std::ranges::any_of(members_or_itself(model), has_it);
}

/// One group of several models, each with its share.
GroupResult mean_result(const std::vector<std::pair<const GroupResult*, double>>& parts) {
  GroupResult mean =
      *std::ranges::min(parts, {}, [](const auto& part) { return part.first->status; }).first;
  if (parts.size() == 1) return mean;
  for (const auto score : {&GroupResult::common_score, &GroupResult::score, &GroupResult::gain}) {
    double sum = 0;
    double shares = 0;
    for (const auto& [part, share] : parts) {
      if (std::isnan(part->*score)) continue;
      sum += share * part->*score;
      shares += share;
    }
    mean.*score = shares > 0 ? sum / shares : std::nan("");
  }
  return mean;
}

}  // namespace

std::vector<GroupResult> Model::groups() const {
  const std::vector<Model> members = members_or_itself(*this);
  std::map<std::string_view, std::vector<std::pair<const GroupResult*, double>>> parts;
  for (std::size_t place = 0; place < members.size(); ++place) {
    if (const auto& table = members[place].state().groups()) {
      const double share = state_->share_of(place);
      for (const auto& [name, entry] : table->entries())
        parts[name].emplace_back(&entry.result, share);
    }
  }
  std::vector<GroupResult> results;
  for (const std::string& owner : std::set(state_->owners().begin(), state_->owners().end())) {
    if (!owner.empty()) parts.erase(results.emplace_back(replaced(owner)).name);
  }
  for (const auto& [name, own] : parts) results.push_back(mean_result(own));
  std::ranges::stable_sort(results, {}, [](const GroupResult& result) {
    return std::pair(std::isnan(result.gain) ? 0 : -result.gain, result.status);
  });
  return results;
}

Model Model::for_group(std::string_view name) const {
  require_groups(*this);
  const std::string own = as_in_a_cell(*this, name);
  if (has_group(*this, own)) return model_for(*this, own);
  std::vector<std::string> names;
  for (const GroupResult& result : groups()) names.push_back(result.name);
  fail<ArgumentError>("the model has no group {}; {}", in_quotes(name), suggest(name, names));
}

Model Model::common() const {
  require_groups(*this);
  return model_for(*this, "");
}

Model Model::with_group(std::string_view name, const Model& model) const {
  if (!members_or_itself(*this)[0].state().groups())
    fail<ArgumentError>("the model, or the first of its average, has no groups");
  const std::string own = as_in_a_cell(*this, name);
  if (own.empty())
    fail<ArgumentError>("{} stands for an empty cell, which is in no group", in_quotes(name));
  const Members given = Members::owned_by(model_for(model, own), "");
  const Members usual = Members::owned_by(*this, "");
  Members all = Members::of(*this, [&](std::string_view owner) { return owner != own; });
  const auto fits = [](const Model& a, const Model& b) { return fits_into(a.state(), b.state()); };
  const bool goes_in_place =
      usual.shares == given.shares && std::ranges::equal(usual.models, given.models, fits);
  for (std::size_t place = 0; place < given.models.size(); ++place) {
    if (goes_in_place) {  // Members without an owner come first.
      all.models[place] =
          with_weights_of(all.models[place].state(), own, given.models[place].state());
    } else {
      all.models.push_back(given.models[place]);
      all.shares.push_back(given.shares[place]);
      all.owners.push_back(own);
    }
  }
  return at_place("the model for " + in_quotes(own) + " does not go with the others",
                  [&] { return all.assembled(); });
}

}  // namespace covey
