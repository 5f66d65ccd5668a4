#include "actors/cray/rules/hardware_history.hpp"

#include <algorithm>
#include <ranges>

#include "messages/hardware.hpp"

namespace muster::cray {
namespace {

using item_list = std::vector<hardware_item>;

class historian {
 public:
  explicit historian(const snapshot& view) : view_{view}, times_{view} {}

  void add_earlier(std::string_view prefix) {
    view_.each<earlier_history>(
        [&](std::string_view xname, earlier_history past) {
          found_.places[std::string{xname}] = std::move(past.entries);
        },
        prefix);
  }

  void add_holder(std::string_view holder) {
    add_versions(inventory::table, holder, [](std::string_view bytes) {
      item_list items;
      for (const auto& one : storage::decode_stored<inventory>(bytes).parts)
        if (auto item = item_of(one))
          items.push_back(std::move(*item));
      return items;
    });
  }

  void add_untracked(const std::string& xname) {
    add_versions(hardware_note::table, xname, [&](std::string_view bytes) {
      const auto note = storage::decode_stored<hardware_note>(bytes);
      return note.untracked ? item_list{item_of(xname, note)} : item_list{};
    });
  }

  void add_all_untracked() {
    view_.each<hardware_note>([&](std::string_view xname, const hardware_note& note) {
      if (note.untracked || note.fru.is_null())
        add_untracked(std::string{xname});
    });
  }

  hardware_history finish() { return std::move(found_); }

 private:
  void add_versions(std::string_view table, std::string_view key, const auto& items_in) {
    std::vector<std::pair<sequence, item_list>> versions;
    view_.versions(table, key, [&](const storage::stored_version& one) {
      versions.emplace_back(one.version, one.bytes.empty() ? item_list{} : items_in(one.bytes));
      return true;
    });
    std::map<std::string, std::string> before;
    for (auto& [version, items] : std::views::reverse(versions)) {
      std::map<std::string, std::string> after;
      for (auto& item : items) {
        const auto id = after[item.xname] = item.fru_id();
        found_.frus.insert_or_assign(id, std::move(item));
      }
      note(before, after, version, "Removed");
      note(after, before, version, "Detected");
      before = std::move(after);
    }
  }

  /// For each FRU of `these` that `others` lacks at the same place.
  void note(const std::map<std::string, std::string>& these,
            const std::map<std::string, std::string>& others, sequence version,
            std::string_view event) {
    for (const auto& [xname, id] : these) {
      if (const auto other = others.find(xname); other != others.end() && other->second == id)
        continue;
      auto& entries = found_.places[xname];
      const bool is_there =
          !entries.empty() && entries.back().fru_id == id && entries.back().event != "Removed";
      if (event == "Removed" || !is_there)
        entries.push_back({id, times_.of(version), std::string{event}});
    }
  }

  const snapshot& view_;
  commit_times times_;
  hardware_history found_;
};

void add_holders(std::set<std::string>& holders, const serial_record& known) {
  for (const auto& seen : known.sightings)
    holders.insert(storage::holder_of(seen.location));
}

/// Whether the key of a serial has the letters and digits of the last piece of a FRU id.
bool spells(std::string_view key, std::string_view serial) {
  for (const char letter : key) {
    if ((letter < '0' || letter > '9') && (letter < 'a' || letter > 'z'))
      continue;
    if (!serial.starts_with(letter))
      return false;
    serial.remove_prefix(1);
  }
  return serial.empty();
}

}  // namespace

hardware_history history_of(const snapshot& view, std::string_view xname) {
  historian past{view};
  past.add_earlier(xname);
  if (!xname.empty()) {
    past.add_holder(storage::holder_of(xname));
    past.add_untracked(std::string{xname});
    return past.finish();
  }
  // A holder that has left the plan has no inventory, but its parts remember it.
  std::set<std::string> holders;
  view.scan(inventory::table, "",
            [&](const auto& found) { return holders.emplace(found.key).second; });
  view.each<serial_record>([&](auto, const auto& known) { add_holders(holders, known); });
  for (const auto& holder : holders)
    past.add_holder(holder);
  past.add_all_untracked();
  return past.finish();
}

hardware_history history_of_fru(const snapshot& view, std::string_view fru_id) {
  constexpr std::string_view nameless = "FRUIDfor";
  if (fru_id.starts_with(nameless) && type_of(fru_id.substr(nameless.size())))
    return history_of(view, fru_id.substr(nameless.size()));
  const auto serial = to_lower(fru_id.substr(fru_id.rfind('.') + 1));
  std::set<std::string> holders;
  view.scan(serial_record::table, "", [&](const storage::stored_version& found) {
    if (spells(found.key, serial))
      view.versions(serial_record::table, found.key, [&](const storage::stored_version& one) {
        if (!one.bytes.empty())
          add_holders(holders, storage::decode_stored<serial_record>(one.bytes));
        return true;
      });
    return true;
  });
  historian past{view};
  past.add_earlier("");
  for (const auto& holder : holders)
    past.add_holder(holder);
  if (holders.empty())
    past.add_all_untracked();
  return past.finish();
}

}  // namespace muster::cray
