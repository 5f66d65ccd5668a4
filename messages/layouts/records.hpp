// The stored records of layouts. Only inputs are stored as they change: what derives from them is
// computed when a layout is read. Values are kept as their exact text.
#pragma once

#include <map>

#include "messages/layouts/layout.hpp"
#include "messages/time.hpp"

namespace muster::layouts {

/// Under the layout's name.
struct layout_record {
  static constexpr std::string_view table = "layout";

  layout_spec spec;
  std::uint32_t priority = 0;
  /// Its automatic update is switched off.
  bool manual = false;
  /// Otherwise it has a body.
  bool from_plan = false;
  /// Differs after each load.
  sequence edition = 0;
  /// Names the `layout_values` that count. A load that starts afresh takes a new one.
  sequence generation = 0;

  static void fields(auto& self, auto&& field) {
    field("spec", self.spec);
    field("priority", self.priority);
    field("manual", self.manual);
    field("from_plan", self.from_plan);
    field("edition", self.edition);
    field("generation", self.generation);
  }
};

/// A layout as it was loaded, under its name. Each text has a line for each run of entities that
/// are alike: the length of the run, and then "=VALUE" if they hold one.
struct layout_body {
  static constexpr std::string_view table = "layout_body";

  std::string names;
  std::string types;
  std::string child_counts;
  /// In the order of the keys.
  std::vector<std::string> columns;

  static void fields(auto& self, auto&& field) {
    field("names", self.names);
    field("types", self.types);
    field("child_counts", self.child_counts);
    field("columns", self.columns);
  }
};

layout_body body_of(const layout& whole);
/// Nothing is derived yet.
result<layout> layout_from(const layout_body& body, key_table keys);

/// The inputs of one entity that were set since the load, by key, under `values_key`.
struct layout_values {
  static constexpr std::string_view table = "layout_values";

  std::map<std::string, std::string> settled;
  std::map<std::string, std::string> deferred;
  /// Its power was last read while it was off.
  bool read_while_off = false;

  static void fields(auto& self, auto&& field) {
    field("settled", self.settled);
    field("deferred", self.deferred);
    field("read_while_off", self.read_while_off);
  }
};

/// What an entity is stored under: in a layout that follows the plan, a location keeps its values
/// through a change of its name.
inline std::string_view stored_name(const tree& shape, entity_id id) {
  return shape.xnames.empty() || shape.xnames[id].empty() ? shape.names[id] : shape.xnames[id];
}

inline std::optional<entity_id> stored_entity(const tree& shape, std::string_view name) {
  const auto located = shape.xnames.empty() ? std::nullopt : shape.at_xname(name);
  return located ? located : shape.names.find(name);
}

inline std::string values_key(std::string_view layout_name, sequence generation,
                              std::string_view entity) {
  return fmt::format("{} {} {}", layout_name, generation, entity);
}

/// Under the layout's name. Each version lists the entities whose values its commit changed, so
/// that a layout in memory catches up without reading them all.
struct layout_change {
  static constexpr std::string_view table = "layout_change";

  /// Makes it differ from the version before.
  sequence follows = 0;
  std::vector<std::string> entities;

  static void fields(auto& self, auto&& field) {
    field("follows", self.follows);
    field("entities", self.entities);
  }
};

/// Under "LAYOUT KEY ENTITY", from the event that says that a limit is exceeded to the one that
/// says that it no longer is.
struct layout_alarm {
  static constexpr std::string_view table = "layout_alarm";

  /// The event's subject.
  std::string entity;

  static void fields(auto& self, auto&& field) { field("entity", self.entity); }
};

}  // namespace muster::layouts
