// Puts a sketch's entities into the order of a tree.
#include <numeric>

#include "messages/layouts/layout.hpp"

namespace muster::layouts {
namespace {

std::vector<entity_id> level_order(const sketch& from, entity_id root) {
  std::vector<entity_id> ends(from.size() + 1);
  for (const auto child : from.adopted)
    ++ends[from.parents[child] + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<entity_id> children(from.adopted.size());
  for (const auto child : from.adopted)
    children[ends[from.parents[child]]++] = child;
  std::vector<entity_id> order{root};
  order.reserve(from.size());
  for (std::size_t next = 0; next < order.size(); ++next) {
    const auto parent = order[next];
    for (auto index = parent == 0 ? 0 : ends[parent - 1]; index < ends[parent]; ++index)
      order.push_back(children[index]);
  }
  ensure(order.size() == from.size(), "every entity lies below the root");
  return order;
}

}  // namespace

sketch::sketch(key_table table) : keys{std::make_shared<const key_table>(std::move(table))} {
  columns.reserve(keys->size());
  for (key_id key = 0; key < keys->size(); ++key)
    columns.emplace_back((*keys)[key].type);
}

void sketch::adopt(entity_id parent, entity_id child) {
  parents[child] = parent;
  adopted.push_back(child);
}

layout sketch::finish(entity_id root) {
  const auto order = level_order(*this, root);
  std::vector<entity_id> rank(size());
  entity_list ordered;
  for (const auto id : order) {
    rank[id] = ordered.add(names[id], type_of(id), id == root ? no_entity : rank[parents[id]]);
    if (!xnames.empty())
      ordered.xnames.push_back(std::move(xnames[id]));
  }
  for (key_id key = 0; key < keys->size(); ++key) {
    column moved{(*keys)[key].type};
    for (entity_id id = 0; id < size() && id < columns[key].end(); ++id)
      moved.put(rank[id], columns[key].get(id));
    columns[key] = std::move(moved);
  }
  return {keys, std::make_shared<const tree>(std::move(ordered)), std::move(columns)};
}

}  // namespace muster::layouts
