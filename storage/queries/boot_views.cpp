#include "storage/queries/boot_views.hpp"

#include <algorithm>

#include "storage/boot_table.hpp"

namespace muster::storage {

value boot_entry_row(std::string_view key, const boot_entry& entry) {
  return value::object{{"level", key.empty() ? value{} : value{name_of(level_in(key))}},
                       {"target", or_null(std::string{target_in(key)})},
                       {"kernel", or_null(entry.kernel)},
                       {"initrd", or_null(entry.initrd)},
                       {"params", or_null(entry.params)}};
}

reply list_boot_choices(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  const boot_table table{view};
  json_rows rows;
  for (const auto* node : chosen->nodes()) {
    const auto* found = table.choose(*node);
    auto row =
        found != nullptr ? boot_entry_row(found->first, found->second) : boot_entry_row("", {});
    rows.add(row.set("xname", node->xname).set("name", or_null(node->name)));
  }
  return rows.finish();
}

reply list_boot_entries(const snapshot& view, const api_call& /*call*/) {
  json_rows rows;
  view.each<boot_entry>(
      [&](std::string_view key, const boot_entry& entry) { rows.add(boot_entry_row(key, entry)); });
  return rows.finish();
}

reply list_images(const snapshot& view, const api_call& /*call*/) {
  const boot_table table{view};
  const auto plan = view.plan();
  json_rows rows;
  for (const auto& [name, image] : table.images()) {
    std::vector<std::string> users;
    std::ranges::set_union(table.users_of(name),
                           table.users_of(std::string{digest_prefix} + image.sha256),
                           std::back_inserter(users));
    rows.add(
        value::object{{"name", name},
                      {"sha256", image.sha256},
                      {"size", image.size},
                      {"added", view.event(view.find(image_record::table, name).version)["time"]},
                      {"used_by", or_null(describe_entries(*plan, users))}});
  }
  return rows.finish();
}

}  // namespace muster::storage
