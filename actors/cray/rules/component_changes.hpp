// Creating components. That takes two steps, since all that a request does to the plan is one
// change, which comes first.
#pragma once

#include "actors/cray/rules/component.hpp"
#include "actors/cray/rules/plan_edit.hpp"

namespace muster::cray {

inline constexpr std::size_t max_text_bytes = 255;

/// What is empty was not given.
struct posted_component {
  std::string xname;
  std::optional<hsm_state> state;
  std::optional<hsm_flag> flag;
  std::optional<bool> enabled;
  std::optional<std::uint32_t> nid;
  std::string role;
  std::string subrole;
  std::string hardware_class;
  std::string software_status;
  std::string subtype;
  std::string net_type;
  std::string arch;
};

/// `xname` is for an entry whose ID may be left out.
result<posted_component> read_posted(const value& entry, role_words& words,
                                     std::string_view xname = "");
/// The one that HSM computes from a node's xname.
std::uint64_t default_nid(std::string_view node);
/// Nothing for none, and for a negative one.
std::optional<std::uint32_t> nid_in(form& given);
std::string short_text(form& given, std::string_view key);

/// A node that is new to the plan and has no nid gets its default one, if that is free.
/// Likewise its role is Compute.
void plan_components(plan_edit& edit, std::span<const posted_component> posted);
void store_posted(transaction& change, const posted_component& posted);

}  // namespace muster::cray
