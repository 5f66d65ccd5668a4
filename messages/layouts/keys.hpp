// Key specs: the entity types that a layout allows, its keys, and how they depend on each other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/layouts/scalar.hpp"

namespace muster::layouts {

// clang-format off
enum class inheritance {
  children_sum, children_avg, children_min, children_max, children_count,
  parents_sum, parents_avg, parents_min, parents_max, parents_fshare
};
constexpr auto names_of(inheritance /*tag*/) {
  return name_list("CHILDREN_SUM", "CHILDREN_AVG", "CHILDREN_MIN", "CHILDREN_MAX", "CHILDREN_COUNT",
                   "PARENTS_SUM", "PARENTS_AVG", "PARENTS_MIN", "PARENTS_MAX", "PARENTS_FSHARE");
}
// clang-format on

struct key_spec {
  std::string name;
  key_type type = key_type::boolean;
  std::optional<inheritance> mode;
  /// Empty for the key itself.
  std::string reference;
  /// A child that lacks the reference key gives its own value of this one.
  bool nested = false;
  /// Entities of these types inherit the key without having been given it.
  std::vector<std::string> on;
  /// A number, or the key that holds each entity's own.
  std::string limit;
  bool read_only = false;

  bool looks_down() const { return mode && *mode <= inheritance::children_count; }
  bool operator==(const key_spec&) const = default;
  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("type", self.type);
    field("inherit", self.mode);
    field("ref", self.reference);
    field("nested", self.nested);
    field("on", self.on);
    field("limit", self.limit);
    field("read_only", self.read_only);
  }
};

struct layout_spec {
  /// Empty to allow any.
  std::vector<std::string> types;
  std::vector<key_spec> keys;

  bool operator==(const layout_spec&) const = default;
  static void fields(auto& self, auto&& field) {
    field("types", self.types);
    field("keys", self.keys);
  }
};

using key_id = std::uint32_t;

inline constexpr std::size_t max_keys = 1024;

/// A key with the names in its spec resolved.
struct key_rule : key_spec {
  key_id source = 0;
  std::optional<key_id> limit_key;
  scalar fixed_limit;
  /// The keys that gather this one from children, and those of which it is the limit.
  std::vector<key_id> gatherers;
  std::vector<key_id> limited;
};

class key_table {
 public:
  struct fault {
    key_id key = 0;
    std::string cause;
  };

  static std::expected<key_table, std::vector<fault>> compile(const layout_spec& spec);

  const layout_spec& spec() const { return spec_; }
  key_id size() const { return static_cast<key_id>(rules_.size()); }
  const key_rule& operator[](key_id key) const { return rules_[key]; }
  /// In any case.
  std::optional<key_id> find(std::string_view name) const;
  /// The error lists the keys that there are.
  result<key_id> require(std::string_view name) const;
  /// The inherited keys, each after the one that it refers to.
  const std::vector<key_id>& order() const { return order_; }

 private:
  result<> link_source(key_id key);
  result<> link_limit(key_id key);

  layout_spec spec_;
  std::vector<key_rule> rules_;
  std::vector<key_id> order_;
};

/// Nothing for a name that is not built in.
std::optional<layout_spec> built_in_spec(std::string_view layout_name);

}  // namespace muster::layouts
