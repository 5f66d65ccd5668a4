#include "actors/incidents/rules/census.hpp"

#include <algorithm>

#include "messages/hardware.hpp"
#include "messages/health.hpp"
#include "messages/jobs.hpp"
#include "messages/nodeset.hpp"
#include "messages/xname.hpp"
#include "storage/layouts.hpp"

namespace muster::incidents {
namespace {

using storage::snapshot;

class survey {
 public:
  survey(const snapshot& view, const std::vector<failure>& failures)
      : view_{view}, failures_{failures}, is_present_(places_.size()), has_failed_(places_.size()) {
    // A place that is planned and empty cannot fail, and would make every rate look low.
    for (const auto table : {node_record::table, agent_record::table})
      view.scan(table, "", [&](const storage::stored_version& found) {
        if (const auto* node = plan_->at(found.key))
          is_present_[id_of(*plan_, *node)] = true;
        return true;
      });
    for (const auto& one : failures)
      is_present_[one.node] = has_failed_[one.node] = true;
    for (node_id id = 0; id < places_.size(); ++id)
      if (is_present_[id])
        nodes_.push_back(id);
    found_.population = nodes_.size();
  }

  void add_layout(const storage::layout_view& layout) {
    const auto& shape = layout.shape();
    std::vector<std::vector<node_id>> members(shape.size());
    for (const auto node : nodes_) {
      // A layout may name a rack, and leave out what is in it.
      std::optional<layouts::entity_id> entity = layout.find(places_[node]);
      if (entity)
        entity = shape.parents[*entity];
      for (auto above = parent_of(places_[node].xname); !entity && above != "s0";
           above = parent_of(above))
        entity = layout.find(above);
      for (auto id = entity.value_or(layouts::no_entity); id != layouts::no_entity;
           id = shape.parents[id])
        members[id].push_back(node);
    }
    for (layouts::entity_id id = 0; id < shape.size(); ++id)
      add({cause_kind::layout, layout.name, shape.type_of(id), std::string{shape.names[id]}},
          std::move(members[id]));
  }

  /// No layout has these, and a blade that is pulled would be taken for its chassis.
  void add_blades() {
    std::map<std::string_view, std::vector<node_id>> blades;
    for (const auto node : nodes_)
      blades[parent_of(parent_of(places_[node].xname))].push_back(node);
    for (auto& [slot, members] : blades)
      add({cause_kind::layout, "racking", "Blade", std::string{slot}}, std::move(members));
  }

  void add_jobs() {
    std::set<std::string> ids;
    for (const auto& one : failures_) {
      const auto& node = places_[one.node].xname;
      const auto jobs = view_.get<node_jobs>(node).value_or(node_jobs{});
      const auto health = view_.get<health_record>(node).value_or(health_record{});
      for (const auto* list : {&jobs.running, &jobs.unchecked, &health.ended_jobs})
        for (const auto& job : *list)
          ids.insert(job.id);
    }
    for (const auto& id : ids) {
      const auto latest = view_.get<latest_run>(id);
      const auto run = latest ? view_.get<job_record>(latest->key) : std::nullopt;
      std::vector<node_id> members;
      nodeset::parse(run ? run->nodes : "").value_or(nodeset{}).for_each([&](auto xname) {
        if (const auto* node = plan_->at(xname);
            node != nullptr && is_present_[id_of(*plan_, *node)])
          members.push_back(id_of(*plan_, *node));
      });
      std::ranges::sort(members);
      add({.kind = cause_kind::job, .name = id}, std::move(members));
    }
  }

  /// A node has the traits of its controller too.
  void add_traits(const std::vector<shared_cause>& traits, const auto& traits_of) {
    std::vector<std::vector<node_id>> members(traits.size());
    for (const auto node : nodes_) {
      const std::string_view xname = places_[node].xname;
      for (const auto holder : {xname, parent_of(xname)})
        for (const auto trait : traits_of(holder))
          if (members[trait].empty() || members[trait].back() != node)
            members[trait].push_back(node);
    }
    for (std::size_t trait = 0; trait < traits.size(); ++trait)
      add(traits[trait], std::move(members[trait]));
  }

  field finish() { return std::move(found_); }

 private:
  void add(shared_cause cause, std::vector<node_id> members) {
    found_.considered += members.size() >= min_failures ? 1 : 0;
    const auto failed = std::ranges::count_if(members, [&](node_id id) { return has_failed_[id]; });
    if (std::cmp_greater_equal(failed, min_failures))
      found_.candidates.push_back({std::move(cause), std::move(members)});
  }

  const snapshot& view_;
  const std::vector<failure>& failures_;
  std::shared_ptr<const storage::plan_index> plan_ = view_.plan();
  const std::vector<location>& places_ = plan_->content().locations;
  std::vector<bool> is_present_;
  std::vector<bool> has_failed_;
  std::vector<node_id> nodes_;
  field found_;
};

}  // namespace

std::uint32_t census::number_of(shared_cause trait) {
  const auto [known, is_new] =
      numbers_.try_emplace({trait.kind, trait.type, trait.name}, traits_.size());
  if (is_new)
    traits_.push_back(std::move(trait));
  return known->second;
}

void census::refresh(const snapshot& view) {
  view.scan(inventory::table, "", [&](const storage::stored_version& found) {
    auto& known = holders_[std::string{found.key}];
    if (known.version == found.version)
      return true;
    const auto held = storage::decode_stored<inventory>(found.bytes);
    std::set<std::uint32_t> traits;
    for (const auto& [component, version] : held.firmware)
      traits.insert(number_of({cause_kind::firmware, "", component, version}));
    for (const auto& one : held.parts) {
      const std::string kind{name_of(one.kind)};
      if (!one.part_number.empty())
        traits.insert(number_of({cause_kind::part, "", kind, one.part_number}));
      if (const auto& version = one.details["firmware"].text(); !version.empty())
        traits.insert(number_of({cause_kind::firmware, "", kind, version}));
    }
    known = {found.version, {traits.begin(), traits.end()}};
    return true;
  });
}

field census::field_for(const snapshot& view, const std::vector<failure>& failures) {
  survey all{view, failures};
  refresh(view);
  all.add_traits(traits_, [this](std::string_view holder) -> std::span<const std::uint32_t> {
    const auto known = holders_.find(std::string{holder});
    return known == holders_.end() ? std::span<const std::uint32_t>{} : known->second.traits;
  });
  all.add_jobs();
  for (const auto& name : storage::layout_names(view)) {
    // Any other layout that derives from the plan has the racks' own tree.
    if (storage::layout_head(view, name)->from_plan && name != "racking" && name != "network" &&
        name != "fabric")
      continue;
    if (const auto layout = storage::read_layout(view, name))
      all.add_layout(*layout);
  }
  all.add_blades();
  return all.finish();
}

}  // namespace muster::incidents
