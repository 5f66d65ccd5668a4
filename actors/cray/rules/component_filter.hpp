// HSM's filters, from a query or a body. Values of one parameter are alternatives, all parameters
// must hold, and a leading ! excludes.
#pragma once

#include <unordered_set>

#include "actors/cray/rules/component.hpp"

namespace muster::cray {

/// The values of one parameter, in normal form.
class choice {
 public:
  choice() = default;
  choice(form& given, std::string_view key,
         const std::function<result<std::string>(std::string_view)>& normalize);

  bool is_given() const { return !wanted_.empty() || !excluded_.empty(); }
  /// `text` is in normal form too, apart from its case.
  bool admits(std::string_view text) const { return !is_given() || holds_for(text); }

 private:
  bool holds_for(std::string_view text) const;

  std::unordered_set<std::string> wanted_;
  std::unordered_set<std::string> excluded_;
};

result<std::string> any_word(std::string_view text);
result<std::string> type_named(std::string_view text);

class component_filter {
 public:
  /// Faults are left in `given`.
  component_filter(form& given, const snapshot& view, const storage::plan_index& plan,
                   const cray_settings& config);

  /// Whether any parameter narrows it.
  bool is_given() const { return is_given_; }
  bool names_types() const { return type_.is_given(); }
  bool admits(const location& place, const component& one) const;

 private:
  struct membership {
    std::unordered_set<std::string> members;
    /// For the name NULL: those that are in any group.
    std::optional<std::unordered_set<std::string>> unless_among;

    bool admits(const std::string& xname) const;
  };

  void read_nids(form& given);
  bool admits_nid(std::optional<std::uint32_t> nid) const;

  choice id_, type_, state_, flag_, role_, subrole_, software_, subtype_, arch_, class_;
  choice enabled_, locked_, refuses_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> nids_;
  std::vector<membership> memberships_;
  bool is_given_ = false;
};

projection projection_in(form& given);

}  // namespace muster::cray
