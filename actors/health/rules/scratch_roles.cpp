#include "actors/health/rules/scratch_roles.hpp"

#include <algorithm>
#include <set>

#include "messages/health.hpp"
#include "messages/nodeset.hpp"
#include "storage/selection.hpp"

namespace muster::health {
namespace {

using places = std::vector<const location*>;

/// Blocks of ports, and so file systems on one node.
constexpr unsigned max_blocks = 256;

places without(places all, const places& others) {
  const std::set<const location*> dropped{others.begin(), others.end()};
  std::erase_if(all, [&](const auto* node) { return dropped.contains(node); });
  return all;
}

std::string xnames_of(const places& nodes) {
  nodeset_builder names;
  for (const auto* node : nodes)
    names.add(node->xname);
  return names.build().to_string();
}

struct server_terms {
  std::string_view option;
  server_wish wish;
  /// The site's, for a job that names no number. 0 is for all that are free.
  std::uint32_t usual = 0;
  std::uint32_t cap = 0;
  bool in_pairs = false;
};

/// Takes from `free` while that has enough, and else from all the job's nodes.
result<places> choose(const storage::snapshot& view, const places& all, places free,
                      const server_terms& terms) {
  const auto& [asked, where] = terms.wish;
  const bool is_set = !where.empty() && where != "first" && where != "last" && where != "spread";
  if (is_set) {
    const auto named = storage::select_nodes(view, where);
    if (!named)
      return fail("{}-on: {}", terms.option, named.error().message);
    free = without(all, without(all, named->places));
    if (free.empty())
      return fail("{}-on={} names none of the job's nodes", terms.option, where);
  } else if (free.size() < std::max(asked, terms.in_pairs ? 2U : 1U)) {
    free = all;
  }
  std::size_t count = asked == server_wish::all ? free.size() : asked;
  if (terms.cap > 0 && count > terms.cap)
    return fail("{} {} servers are more than the {} that this site allows", count, terms.option,
                terms.cap);
  if (count > free.size())
    return fail("{}={} is more than the {} to choose from", terms.option, count,
                counted(free.size(), "node"));
  if (asked == 0)
    count =
        std::min<std::size_t>({free.size(), terms.usual > 0 && !is_set ? terms.usual : free.size(),
                               terms.cap > 0 ? terms.cap : free.size()});
  count -= terms.in_pairs ? count % 2 : 0;
  if (count == 0)
    return fail("mirror needs two storage servers or more");
  places chosen(count);
  for (std::size_t index = 0; index < count; ++index)
    chosen[index] = free[where == "last"     ? free.size() - count + index
                         : where == "spread" ? index * free.size() / count
                                             : index];
  return chosen;
}

result<> check_nodes(const storage::snapshot& view, const places& nodes,
                     const scratch_policy& site) {
  if (site.max_nodes > 0 && nodes.size() > site.max_nodes)
    return fail("{} nodes are more than the {} on which this site allows scratch", nodes.size(),
                site.max_nodes);
  if (!site.nodes.empty()) {
    const auto offered = storage::select_nodes(view, site.nodes);
    if (!offered)
      return fail("no node offers scratch: scratch.nodes: {}", offered.error().message);
    if (const auto others = without(nodes, offered->places); !others.empty())
      return fail("there is no scratch on {}, only on {}", storage::fold_labels(others),
                  site.nodes);
  }
  places bare;
  std::ranges::copy_if(nodes, std::back_inserter(bare), [&](const auto* node) {
    return view.find(identity_record::table, node->xname).bytes.empty();
  });
  if (!bare.empty())
    return fail(error_kind::conflict, "no agent is enrolled for {}", storage::fold_labels(bare));
  return {};
}

}  // namespace

result<scratch_plan> plan_scratch(const storage::snapshot& view, const job_on_node& job,
                                  const scratch_request& request, const scratch_policy& site) {
  if (!is_scratch_job(job.id))
    return fail(
        "a job's id has up to 64 letters, digits, '-', '_', '.' and '+', and begins with a "
        "letter or a digit");
  const auto asked = parse_scratch_spec(request.spec);
  auto spec = asked ? apply_policy(*asked, site) : asked;
  if (!spec)
    return pass(spec);
  const auto chosen = storage::select_nodes(view, request.nodes);
  if (!chosen)
    return pass(chosen);
  auto nodes = chosen->places;
  // The lowest node is the one that the scheduler lists first.
  std::ranges::stable_sort(nodes, natural_less, [](const location* node) -> std::string_view {
    return node->name.empty() ? node->xname : node->name;
  });
  if (const auto usable = check_nodes(view, nodes, site); !usable)
    return pass(usable);
  if (nodes.size() == 1 && asked->mirror != true)
    spec->mirror = false;

  const auto metadata =
      spec->backend == scratch_backend::glusterfs
          ? places{}
          : choose(view, nodes, nodes,
                   {"meta", spec->metadata, std::max(site.defaults.metadata.count, 1U),
                    site.max_metadata});
  if (!metadata)
    return pass(metadata);
  const auto stores = choose(
      view, nodes, without(nodes, *metadata),
      {"storage", spec->storage, site.defaults.storage.count, site.max_storage, *spec->mirror});
  if (!stores)
    return pass(stores);

  scratch_plan plan{.id = {job.id},
                    .uid = job.uid,
                    .gid = request.gid,
                    .backend = *std::exchange(spec->backend, {}),
                    .mount = site.mounts + "/" + job.id,
                    .nodes = xnames_of(nodes),
                    .management = metadata->empty() ? "" : metadata->front()->xname,
                    .metadata = xnames_of(*metadata),
                    .storage = xnames_of(*stores)};
  for (auto* flag : {&spec->mirror, &spec->prefer_local})
    if (*flag == false)
      flag->reset();
  plan.spec = to_string(*spec);
  // All who read the plan count on this.
  if (const auto whole = parse_scratch_spec(plan.spec); !whole)
    return fail("with the site's defaults, {}", whole.error().message);
  const auto port = free_ports(view, plan, site);
  if (!port)
    return pass(port);
  plan.port = *port;
  return plan;
}

result<std::uint16_t> free_ports(const storage::snapshot& view, const scratch_plan& plan,
                                 const scratch_policy& site) {
  const auto own = nodeset::parse(plan.nodes).value_or(nodeset{});
  std::set<unsigned> taken;
  view.each<scratch_record>([&](auto, const scratch_record& other) {
    const auto nodes = nodeset::parse(other.plan.nodes).value_or(nodeset{});
    if (!nodes.combine(set_operator::intersect, own).value_or(own).empty())
      taken.insert(other.plan.port);
  });
  for (unsigned block = 0; block < max_blocks; ++block)
    if (const auto port = site.first_port + block * scratch_ports;
        port > plan.port && !taken.contains(port))
      return static_cast<std::uint16_t>(port);
  return fail(error_kind::conflict, "no ports are free on all of the nodes, from {} to {}",
              site.first_port, site.first_port + max_blocks * scratch_ports - 1);
}

}  // namespace muster::health
