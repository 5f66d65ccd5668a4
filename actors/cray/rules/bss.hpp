// BSS's boot parameters are Muster's boot entries. A host is a node, a role, @group, Default, or
// Unknown-ARCH for the discovery image.
#pragma once

#include "actors/cray/rules/call.hpp"

namespace muster::cray {

/// Under a `boot_key`: what a client of BSS has given beside the entry.
struct boot_note {
  static constexpr std::string_view table = "boot_note";

  /// How it was named, which is how it is listed.
  std::string host;
  texts macs;
  bool by_nid = false;
  value cloud_init;

  bool operator==(const boot_note&) const = default;
  static void fields(auto& self, auto&& field) {
    field("host", self.host);
    field("macs", self.macs);
    field("by_nid", self.by_nid);
    field("cloud_init", self.cloud_init);
  }
};

/// Where a request's names lead. Each gives null or nothing for what is not known.
struct boot_names {
  const cray_settings& config;
  const plan& whole;
  std::function<const location*(std::string_view name)> place_named;
  std::function<std::string(const std::string& mac)> owner_of;
};

/// By `boot_key`.
using boot_targets = std::map<std::string, boot_note>;

/// `hosts`, `macs` and `nids` of a body, or `name`, `mac` and `nid` of a query.
result<boot_targets> targets_in(const value& request, const boot_names& names);

enum class boot_verb { create, replace, amend };

/// Changes nothing if it fails with `replace`.
result<> store_parameters(transaction& change, const call& asked, const value& request,
                          const boot_targets& targets, boot_verb verb);

}  // namespace muster::cray
