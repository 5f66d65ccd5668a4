#include "messages/fabric/hierarchy.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace muster::fabric {
namespace {

/// Slurm takes 64, which leaves room for what is appended.
constexpr std::size_t max_name_length = 48;

std::string plain_name(std::string_view text) {
  std::string name;
  for (const char letter : text)
    if ((letter > 0 && std::isalnum(letter) != 0) || letter == '-' || letter == '.')
      name += letter;
    else if (!name.empty() && !name.ends_with('_'))
      name += '_';
  // The end tells most, since that is where numbers and GUIDs are.
  name.erase(0, name.size() - std::min(name.size(), max_name_length));
  name.erase(name.find_last_not_of('_') + 1);
  return name.empty() || std::isalpha(name[0]) == 0 ? "sw" + name : name;
}

class builder {
 public:
  explicit builder(const host_filter& wanted) : wanted_{wanted} {}

  void add(const subnet& net) {
    const graph whole{net};
    const shape form{whole};
    tops_.clear();
    add_leaves(whole, form);
    const auto merge = [&](const std::vector<index>& parts, index level) {
      add_parents(whole, form, parts, level);
    };
    if (!form.groups.empty())
      merge(form.groups, form.height());
    for (index level = 2; form.kind == topology::fat_tree && level < form.height(); ++level)
      merge(form.switches.parts([&](index a, index b) {
        return std::max(form.levels[a], form.levels[b]) <= level;
      }),
            level);
    merge(form.switches.parts([](index, index) { return true; }), form.height());
  }

  std::vector<branch> branches;

 private:
  index add_branch(std::string name, branch made) {
    for (auto number = 2; !names_.insert(to_lower(made.name = name)).second; ++number)
      name = fmt::format("{}_{}", number == 2 ? name : name.substr(0, name.rfind('_')), number);
    branches.push_back(std::move(made));
    return static_cast<index>(branches.size() - 1);
  }

  void add_leaves(const graph& whole, const shape& form) {
    std::vector<const link*> uplinks;
    for (const auto& one : whole.links)
      if (const auto& host = whole[one.b.device];
          whole[one.a.device].is_switch() && !host.host.empty() && wanted_(host))
        uplinks.push_back(&one);
    std::ranges::stable_sort(uplinks, natural_less,
                             [&](const link* one) -> auto& { return whole.names[one->b.device]; });
    // The adapter that a host has now comes before one that it has had.
    std::ranges::stable_partition(uplinks, [&](const link* one) {
      return !one->missing || whole.named(whole[one->b.device].host).size() == 1;
    });
    std::map<index, std::vector<const device*>> hosts;
    for (const auto* one : uplinks)
      if (placed_.insert(to_lower(whole[one->b.device].host)).second)
        hosts[one->a.device].push_back(&whole[one->b.device]);
    std::vector<index> leaves;
    for (auto& [leaf, own] : hosts) {
      std::ranges::sort(own, natural_less, &device::host);
      leaves.push_back(leaf);
    }
    std::ranges::sort(leaves, natural_less, [&](index one) -> auto& { return whole.names[one]; });
    for (const auto leaf : leaves)
      tops_.emplace_back(
          form.switches.vertex_of[leaf],
          add_branch(plain_name(whole.names[leaf]) + (form.level_of(leaf) > 1 ? "-hosts" : ""),
                     {.switches = {whole[leaf].id}, .hosts = hosts[leaf]}));
  }

  /// Gives the tops within each part a parent, which stands for the part's switches at `level`.
  void add_parents(const graph& whole, const shape& form, const std::vector<index>& parts,
                   index level) {
    std::vector<std::vector<std::pair<index, index>>> below(count_of(parts));
    std::vector<index> order;
    for (const auto& top : std::exchange(tops_, {})) {
      if (below[parts[top.first]].empty())
        order.push_back(parts[top.first]);
      below[parts[top.first]].push_back(top);
    }
    for (const auto part : order) {
      if (below[part].size() == 1) {
        tops_.push_back(below[part][0]);
        continue;
      }
      branch made;
      std::vector<std::string> names;
      for (index own = 0; own < parts.size(); ++own)
        if (const auto at = form.switches.vertices[own].device;
            parts[own] == part && form.levels[own] == level) {
          made.switches.push_back(whole[at].id);
          names.push_back(plain_name(whole.names[at]));
        }
      for (const auto& [vertex, child] : below[part]) {
        made.children.push_back(child);
        branches[child].is_root = false;
      }
      const bool is_whole_grid = form.kind != topology::fat_tree && count_of(parts) == 1;
      const auto name = names.empty() || is_whole_grid ? plain_name(whole.net.name) + "-top"
                        : names.size() == 1            ? names[0]
                                            : std::ranges::min(names, natural_less) + "-group";
      tops_.emplace_back(below[part][0].first, add_branch(name, std::move(made)));
    }
  }

  const host_filter& wanted_;
  std::set<std::string> names_;
  std::set<std::string> placed_;
  /// The branches of this subnet that have no parent yet, each after one of its vertices.
  std::vector<std::pair<index, index>> tops_;
};

}  // namespace

std::vector<branch> hierarchy_of(const std::vector<subnet>& subnets, const host_filter& wanted) {
  builder made{wanted};
  for (const auto& net : subnets)
    made.add(net);
  return std::move(made.branches);
}

}  // namespace muster::fabric
