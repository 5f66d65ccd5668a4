#include "storage/lock_table.hpp"

#include <algorithm>

#include "messages/event.hpp"

namespace muster::storage {
namespace {

/// An inventory without its parts, which take most of the time to decode.
struct interfaces_only {
  static constexpr std::string_view table = inventory::table;

  std::vector<network_interface> interfaces;

  static void fields(auto& self, auto&& field) { field("interfaces", self.interfaces); }
};

}  // namespace

lock_table::lock_table(const snapshot& view, const own_host& host)
    : view_{view}, host_{host}, plan_{view.plan()} {
  view.each<lock_record>([&](std::string_view xname, const lock_record& lock) {
    stored_.emplace(xname, lock);
    if (!lock.locked || (lock.name.empty() && !lock.nid))
      return;
    const auto* named = plan_->find(lock.name.empty() ? std::to_string(*lock.nid) : lock.name);
    if (named != nullptr && named->xname != xname)
      left_behind_[named->xname] = xname;
  });
  view.each<reservation_record>(
      [&](std::string_view xname, const auto& held) { reserved_.emplace(xname, held); });
}

lock_table lock_table::guarding(transaction& change, const own_host& host) {
  change.plan();
  change.whole<reservation_record>();
  return {change.whole<lock_record>(), host};
}

bool lock_table::is_own_host(const location& node) const {
  const auto is_ours = [&](const std::string& name) {
    return host_.names.contains(to_lower(name.substr(0, name.find('.'))));
  };
  if (is_ours(node.name) || std::ranges::any_of(node.aliases, is_ours) ||
      host_.names.contains(node.xname) || host_.ips.contains(node.ip) ||
      host_.macs.contains(node.mac))
    return true;
  const auto held = host_.macs.empty() ? std::nullopt : view_.get<interfaces_only>(node.xname);
  return held && std::ranges::any_of(held->interfaces, [&](const network_interface& each) {
           return !each.host_link && host_.macs.contains(each.mac);
         });
}

std::string lock_table::former_place(const location& node) const {
  const auto found = left_behind_.find(node.xname);
  return found == left_behind_.end() ? "" : found->second;
}

std::optional<lock_record> lock_table::due_to(const location& node) const {
  lock_record due{.locked = true, .by = std::string{by_the_hub}};
  if (const auto from = former_place(node); !from.empty())
    due = stored_.at(from);
  else if (is_own_host(node))
    due.reason = "the hub runs on it";
  else if (equal_ignoring_case(node.role, "Management"))
    due.reason = "it is a management node";
  else
    return std::nullopt;
  due.name = node.name;
  due.nid = node.nid;
  return due;
}

bool lock_table::is_waived(const location& node) const {
  const auto found = stored_.find(node.xname);
  if (found == stored_.end() || found->second.locked)
    return false;
  const auto& waiver = found->second;
  const auto due = due_to(node);
  return due && waiver.reason == due->reason && waiver.name == node.name && waiver.nid == node.nid;
}

std::optional<lock_record> lock_table::lock_of(const location& node) const {
  if (const auto found = stored_.find(node.xname); found != stored_.end() && found->second.locked)
    return found->second;
  return is_waived(node) ? std::nullopt : due_to(node);
}

std::optional<lock_record> lock_table::barrier_to(const location& node,
                                                  std::string_view deputy) const {
  if (auto lock = lock_of(node))
    return lock;
  const auto found = reserved_.find(node.xname);
  if (found == reserved_.end() || found->second.deputy == deputy)
    return std::nullopt;
  const auto& held = found->second;
  return lock_record{true, "reserved by " + held.by, held.by, held.since};
}

}  // namespace muster::storage
