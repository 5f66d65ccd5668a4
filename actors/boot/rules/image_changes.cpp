#include "actors/boot/rules/image_changes.hpp"

#include <algorithm>

#include "actors/boot/rules/boot_text.hpp"
#include "storage/boot_table.hpp"

namespace muster::boot {
namespace {

using storage::boot_table;
using storage::transaction;

const storage::snapshot& images_and_entries(transaction& change) {
  change.whole<boot_entry>();
  return change.whole<image_record>();
}

std::vector<std::string> names_with(const boot_table& table, const std::string& digest) {
  std::vector<std::string> names;
  for (const auto& [name, image] : table.images())
    if (image.sha256 == digest)
      names.push_back(name);
  return names;
}

result<> check_unused(transaction& change, const boot_table& table, const std::string& reference,
                      std::string_view advice) {
  const auto users = table.users_of(reference);
  if (users.empty())
    return {};
  return fail(error_kind::conflict, "the image {} is in use by {}; {}", reference,
              storage::describe_entries(*change.unchecked().plan(), users), advice);
}

/// Entries that give a digest need one name to keep the content.
result<> check_content_may_go(transaction& change, const boot_table& table,
                              const std::string& digest, std::size_t names_going) {
  if (names_with(table, digest).size() > names_going)
    return {};
  return check_unused(change, table, std::string{digest_prefix} + digest,
                      "have them boot another first");
}

value row_of(const std::string& name, const image_record& image) {
  return value::object{{"name", name}, {"sha256", image.sha256}, {"size", image.size}};
}

}  // namespace

result<value> add_image(transaction& change, const std::string& name, const image_record& image,
                        bool may_replace) {
  const boot_table table{images_and_entries(change)};
  const auto* before = table.image(name);
  auto row = row_of(name, image);
  if (before != nullptr && *before == image)
    return row.set("changed", false).set("replaced", {});
  if (before == nullptr && table.images().size() >= max_images)
    return fail(error_kind::conflict, "the store has {} images; remove some first", max_images);
  if (before != nullptr) {
    auto allowed = check_content_may_go(change, table, before->sha256, 1);
    if (allowed && !may_replace)
      allowed = check_unused(change, table, name, "with --replace they boot the new content");
    if (!allowed)
      return pass(allowed);
  }
  row.set("replaced", before != nullptr ? value{before->sha256} : value{});
  change.put(name, image);
  change.emit("image.added", name, row, {"image:" + name});
  return row.set("changed", true);
}

result<value> remove_images(transaction& change, const api_call& call) {
  const boot_table table{images_and_entries(change)};
  const auto digest = parse_digest(call["name"]);
  const auto names = digest ? names_with(table, *digest) : std::vector{call["name"]};
  if (names.empty() || !table.images().contains(names[0]))
    return fail(error_kind::not_found, "there is no image {}", printable(call["name"]));
  value rows;
  for (const auto& name : names) {
    const auto& image = *table.image(name);
    auto allowed = check_unused(change, table, name, "have them boot another first");
    if (allowed)
      allowed = check_content_may_go(change, table, image.sha256, names.size());
    if (!allowed)
      return pass(allowed);
    rows.push(row_of(name, image));
    if (call.is_true("dry_run"))
      continue;
    change.erase<image_record>(name);
    change.emit("image.removed", name, row_of(name, image), {"image:" + name});
  }
  return rows;
}

}  // namespace muster::boot
