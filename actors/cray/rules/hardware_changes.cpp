// Posting and deleting hardware, which goes through the same tracking of parts as a walk does.
#include <algorithm>

#include "actors/cray/rules/component_changes.hpp"
#include "actors/cray/rules/hardware_items.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

/// The inventories that a request changes, by holder.
class stock {
 public:
  explicit stock(transaction& change) : change_{change} {}

  void place(const std::string& xname, std::optional<part> found) {
    const auto holder = storage::holder_of(xname);
    if (holder.empty() || !change_.has<location>(holder))
      return;
    const auto [entry, fresh] = held_.try_emplace(holder);
    if (fresh)
      entry->second = change_.get<inventory>(holder).value_or(inventory{});
    auto& parts = entry->second.parts;
    if (const auto was = std::ranges::find(parts, xname, &part::location); was != parts.end()) {
      if (found && found->serial == was->serial)
        keep_details(*found, *was);
      parts.erase(was);
    }
    if (found)
      parts.push_back(std::move(*found));
  }

  void store(const call& asked) {
    for (auto& [holder, held] : held_) {
      std::ranges::sort(held.parts, [](const part& left, const part& right) {
        return left.kind != right.kind ? left.kind < right.kind
                                       : natural_less(left.location, right.location);
      });
      change_.follow({});
      asked.hub.lent.restock(change_, holder, std::move(held));
    }
    change_.follow({});
  }

 private:
  /// A walk finds more than HSM has properties for.
  static void keep_details(part& is, const part& was) {
    auto details = was.details;
    for (const auto& [key, content] : is.details.members())
      details.set(key, content);
    is.details = std::move(details);
    is.slot = was.slot;
  }

  transaction& change_;
  std::map<std::string, inventory> held_;
};

/// A node may hold its parts, as in the answer to a query.
result<> read_nested(const value& entry, std::vector<hardware_item>& into) {
  auto item = read_item(entry);
  if (!item)
    return pass(item);
  into.push_back(std::move(*item));
  for (const auto& member : entry.members())
    for (const auto& inner : member.content.items())
      if (auto read =
              inner["HWInventoryByLocationType"].is_null() ? result<>{} : read_nested(inner, into);
          !read)
        return read;
  return {};
}

reply post(transaction& change, const call& asked) {
  form given{asked.body};
  if (given.list("Hardware").empty())
    given.refuse("Hardware", "a list of places");
  if (!given.check())
    return pass(given.check());
  std::vector<hardware_item> items;
  for (const auto& entry : given.list("Hardware"))
    if (const auto read = read_nested(entry, items); !read)
      return pass(read);
  plan_edit edit{change, asked.hub};
  plan_items(edit, items);
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  store_items(change, asked, items);
  return message(fmt::format("Created {} entries", items.size()));
}

reply remove(transaction& change, const call& asked) {
  const auto root = asked.ids.empty() ? "s0" : xname_in(asked);
  if (!root)
    return pass(root);
  change.plan();
  stock held{change};
  std::size_t count = 0;
  for (const auto& item : items_within(change.whole<hardware_note>(), *root)) {
    if (!asked.ids.empty() && item.xname != *root)
      continue;
    ++count;
    held.place(item.xname, std::nullopt);
    if (!change.has<hardware_note>(item.xname))
      continue;
    change.erase<hardware_note>(item.xname);
    change.emit("place.removed", item.xname, {});
  }
  held.store(asked);
  return deleted(count);
}

}  // namespace

void plan_items(plan_edit& edit, const std::vector<hardware_item>& items) {
  std::vector<posted_component> holders;
  std::set<std::string> seen;
  for (const auto& item : items)
    if (auto holder = storage::holder_of(item.xname);
        !holder.empty() && edit.find(holder) == nullptr && seen.insert(holder).second)
      holders.push_back({.xname = std::move(holder)});
  plan_components(edit, holders);
}

void store_items(transaction& change, const call& asked, const std::vector<hardware_item>& items) {
  stock held{change};
  for (const auto& item : items) {
    auto found = part_of(item);
    const hardware_note note{item.place, item.fru, !found && !item.fru.is_null()};
    if (change.get<hardware_note>(item.xname) != note) {
      change.put(item.xname, note);
      change.emit("place.described", item.xname,
                  value::object{{"fru", item.fru.is_null() ? value{} : value{item.fru_id()}}});
    }
    held.place(item.xname, std::move(found));
  }
  held.store(asked);
}

route_list hardware_changes() {
  using enum role;
  return {{"POST", "Inventory/Hardware", admin, post},
          {"DELETE", "Inventory/Hardware", admin, remove},
          {"DELETE", "Inventory/Hardware/*", admin, remove}};
}

}  // namespace muster::cray
