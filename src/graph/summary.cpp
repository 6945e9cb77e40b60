#include "graph/summary.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/paths.h"
#include "base/text_table.h"
#include "base/wording.h"
#include "graph/graph_state.h"

namespace covey {
namespace {

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

}  // namespace

std::vector<SummaryRow> summarize(const Scope& scope) {
  struct Entry {
    /// The node at which it was complete, and then its place among the layers.
    std::pair<int, std::size_t> order;
    SummaryRow row;
  };
  std::map<std::string, Entry> entries;
  for (const detail::LayerRecord& layer : scope.graph().state().building().layers) {
    if (!path_within(scope.path(), layer.path)) continue;
    entries.try_emplace(layer.path, Entry{{layer.output.node->id, entries.size()},
                                          {layer.path, layer.kind, layer.output.type().shape}});
  }
  std::set<Edge> trained;
  for (const Variable& parameter : scope.parameters()) trained.insert(edge_of(parameter));
  for (const Variable& variable : scope.variables()) {
    const Node& node = *edge_of(variable).node;
    if (node.role > Role::frozen) continue;
    std::string owner = parent_of(node.label);
    // A layer may keep some of its variables in scopes within its own.
    for (std::string outer = owner; !outer.empty(); outer = parent_of(outer)) {
      const auto found = entries.find(outer);
      if (found == entries.end() || found->second.row.kind.empty()) continue;
      owner = outer;
      break;
    }
    SummaryRow& row = entries.try_emplace(owner, Entry{{node.id, 0}, {owner}}).first->second.row;
    row.parameters += variable.shape().size();
    if (!trained.contains({&node})) row.frozen += variable.shape().size();
  }
  std::map<std::pair<int, std::size_t>, SummaryRow> ordered;
  for (auto& [path, entry] : entries) ordered[entry.order] = std::move(entry.row);
  std::vector<SummaryRow> rows;
  rows.reserve(ordered.size());
  for (auto& [order, row] : ordered) rows.push_back(std::move(row));
  return rows;
}

std::string Scope::summary() const {
  std::vector<TextRow> table = {{"layer", "type", "output", "parameters"}};
  std::int64_t parameters = 0;
  std::int64_t frozen = 0;
  const auto describe = [](std::int64_t all, std::int64_t fixed) {
    if (fixed == 0) return with_commas(all);
    return fmt::format("{} ({}frozen)", with_commas(all),
                       fixed < all ? with_commas(fixed) + " " : "");
  };
  for (const SummaryRow& row : summarize(*this)) {
    table.push_back({row.path, row.kind, row.output ? to_string(*row.output) : "",
                     describe(row.parameters, row.frozen)});
    parameters += row.parameters;
    frozen += row.frozen;
  }
  table.push_back({"total", "", "", describe(parameters, frozen)});
  return format_table(table);
}

}  // namespace covey
