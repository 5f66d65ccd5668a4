#include "messages/layouts/tree.hpp"

#include <algorithm>

namespace muster::layouts {

std::size_t name_pool::slot_of(std::string_view name) const {
  const auto mask = slots_.size() - 1;
  auto slot = std::hash<std::string_view>{}(name)&mask;
  while (slots_[slot] != no_entity && (*this)[slots_[slot]] != name)
    slot = (slot + 1) & mask;
  return slot;
}

std::optional<entity_id> name_pool::find(std::string_view name) const {
  const auto id = slots_[slot_of(name)];
  return id == no_entity ? std::nullopt : std::optional{id};
}

entity_id name_pool::add(std::string_view name) {
  const auto added = size();
  if (added > slots_.size() / 2) {
    slots_.assign(slots_.size() * 2, no_entity);
    for (entity_id id = 0; id < added; ++id)
      slots_[slot_of((*this)[id])] = id;
  }
  slots_[slot_of(name)] = added;
  starts_.push_back(static_cast<std::uint32_t>(text_.append(name).size()));
  return added;
}

entity_id entity_list::add(std::string_view name, std::string_view type, entity_id parent) {
  const auto index = std::ranges::find(type_names, type) - type_names.begin();
  if (index == std::ssize(type_names))
    type_names.emplace_back(type);
  types.push_back(static_cast<std::uint16_t>(index));
  parents.push_back(parent);
  return names.add(name);
}

tree::tree(entity_list entities) : entity_list{std::move(entities)}, first_children_(size() + 1) {
  for (entity_id id = 1; id < size(); ++id)
    ++first_children_[parents[id] + 1];
  first_children_[0] = 1;
  for (entity_id id = 0; id < size(); ++id)
    first_children_[id + 1] += first_children_[id];
  by_xname_.reserve(xnames.size());
  for (entity_id id = 0; id < xnames.size(); ++id)
    if (!xnames[id].empty())
      by_xname_.emplace(xnames[id], id);
}

std::size_t tree::depth_of(entity_id id) const {
  std::size_t depth = 0;
  for (; id != root_entity; id = parents[id])
    ++depth;
  return depth;
}

std::optional<entity_id> tree::at_xname(std::string_view xname) const {
  const auto found = by_xname_.find(std::string{xname});
  return found == by_xname_.end() ? std::nullopt : std::optional{found->second};
}

entity_id tree::common_ancestor(entity_id one, entity_id other) const {
  while (one != other) {
    auto& later = one > other ? one : other;
    later = parents[later];
  }
  return one;
}

void tree::walk(entity_id top, const std::function<void(entity_id)>& visit) const {
  for (auto id = top;;) {
    visit(id);
    if (child_count(id) > 0) {
      id = first_child(id);
      continue;
    }
    while (id != top && id + 1 == end_of_children(parents[id]))
      id = parents[id];
    if (id++ == top)
      return;
  }
}

}  // namespace muster::layouts
