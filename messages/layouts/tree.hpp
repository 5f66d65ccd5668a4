// The shape of a layout. It never changes once built, so threads and copies of a layout share it.
//
// Invariant: entities are numbered level by level. The root is 0, a parent comes before its
// children, and the children of one parent are consecutive.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace muster::layouts {

using entity_id = std::uint32_t;

inline constexpr entity_id root_entity = 0;
inline constexpr entity_id no_entity = UINT32_MAX;
inline constexpr std::size_t max_entities = 4'000'000;
inline constexpr std::size_t max_name_bytes = 255;
inline constexpr std::size_t max_types = 1024;
inline constexpr std::size_t max_depth = 1000;

/// Numbers names in the order in which they come, in about 16 bytes each beside their text.
class name_pool {
 public:
  entity_id size() const { return static_cast<entity_id>(starts_.size() - 1); }
  std::string_view operator[](entity_id id) const {
    return std::string_view{text_}.substr(starts_[id], starts_[id + 1] - starts_[id]);
  }
  std::optional<entity_id> find(std::string_view name) const;
  /// The name must be new.
  entity_id add(std::string_view name);

 private:
  std::size_t slot_of(std::string_view name) const;

  std::string text_;
  std::vector<std::uint32_t> starts_{0};
  std::vector<entity_id> slots_ = std::vector<entity_id>(16, no_entity);
};

/// What is known of entities apart from how they hang together.
struct entity_list {
  name_pool names;
  std::vector<std::string> type_names;
  std::vector<std::uint16_t> types;
  std::vector<entity_id> parents;
  /// Only in a layout that derives from the plan. Empty for what is no location.
  std::vector<std::string> xnames;

  entity_id size() const { return names.size(); }
  entity_id add(std::string_view name, std::string_view type, entity_id parent = no_entity);
  const std::string& type_of(entity_id id) const { return type_names[types[id]]; }
};

class tree : public entity_list {
 public:
  /// The entities are in the order of the invariant.
  explicit tree(entity_list entities);

  entity_id first_child(entity_id id) const { return first_children_[id]; }
  entity_id end_of_children(entity_id id) const { return first_children_[id + 1]; }
  entity_id child_count(entity_id id) const { return end_of_children(id) - first_child(id); }
  std::size_t depth_of(entity_id id) const;
  std::optional<entity_id> at_xname(std::string_view xname) const;

  /// The lowest entity that encloses both. An entity encloses itself.
  entity_id common_ancestor(entity_id one, entity_id other) const;
  /// Visits `top` and all below it, depth first and parents first.
  void walk(entity_id top, const std::function<void(entity_id)>& visit) const;

 private:
  std::vector<entity_id> first_children_;
  std::unordered_map<std::string, entity_id> by_xname_;
};

}  // namespace muster::layouts
