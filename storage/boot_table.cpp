#include "storage/boot_table.hpp"

#include "messages/hardware.hpp"
#include "messages/nodeset.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {

boot_table::boot_table(const snapshot& view) {
  view.each<boot_entry>([this](std::string_view key, boot_entry entry) {
    entries_.emplace_hint(entries_.end(), key, std::move(entry));
  });
  view.each<image_record>([this](std::string_view name, image_record image) {
    const auto& added = images_.emplace(name, std::move(image)).first->second;
    by_digest_.emplace(added.sha256, &added);
  });
  for (const auto& entry : entries_)
    if (level_in(entry.first) == boot_level::group)
      if (const auto group = view.get<group_record>(target_in(entry.first)))
        for (const auto& member : group->members)
          by_membership_.emplace(member, &entry);
}

const boot_table::choice* boot_table::entry_at(boot_level level, std::string_view target) const {
  const auto found = entries_.find(boot_key(level, target));
  return found == entries_.end() ? nullptr : &*found;
}

const boot_table::choice* boot_table::choose(const location& node) const {
  if (const auto* own = entry_at(boot_level::node, node.xname))
    return own;
  const auto member = by_membership_.find(node.xname);
  const auto* best = member == by_membership_.end() ? nullptr : member->second;
  for (const auto& group : node.groups)
    if (const auto* entry = entry_at(boot_level::group, group))
      best = best == nullptr || entry->first < best->first ? entry : best;
  if (best == nullptr)
    best = entry_at(boot_level::role, node.role);
  return best != nullptr ? best : entry_at(boot_level::default_);
}

const image_record* boot_table::image(std::string_view reference) const {
  if (reference.starts_with(digest_prefix)) {
    const auto found = by_digest_.find(std::string{reference.substr(digest_prefix.size())});
    return found == by_digest_.end() ? nullptr : found->second;
  }
  const auto found = images_.find(reference);
  return found == images_.end() ? nullptr : &found->second;
}

std::vector<std::string> boot_table::users_of(std::string_view reference) const {
  std::vector<std::string> keys;
  for (const auto& [key, entry] : entries_)
    if (entry.kernel == reference || entry.initrd == reference)
      keys.push_back(key);
  return keys;
}

std::string describe_entries(const plan_index& plan, const std::vector<std::string>& keys) {
  std::vector<std::string> nodes;
  std::vector<std::string> phrases;
  for (const auto& key : keys) {
    if (level_in(key) == boot_level::node)
      nodes.push_back(plan.label_of(target_in(key)));
    else
      phrases.emplace_back(trim(fmt::format("{} {}", name_of(level_in(key)), target_in(key))));
  }
  if (!nodes.empty())
    phrases.insert(phrases.begin(), fold(nodes));
  return join(phrases, ", ");
}

}  // namespace muster::storage
