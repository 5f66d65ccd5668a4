#include "tools/sim/fabric/shapes.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace muster::sim {
namespace {

using number = std::size_t;
using sizes = std::vector<number>;

constexpr number max_switches = 4096;
constexpr number max_ports = 254;
constexpr number max_hosts = 40'000;
/// Locally administered, and far enough apart for the GUIDs of ports.
constexpr fabric::guid first_switch = 0x0200'0000'0010'0000;
constexpr fabric::guid first_host = 0x0200'0000'0020'0000;
constexpr fabric::guid guid_step = 16;

struct outline {
  std::vector<std::string> names;
  sizes leaves;
  std::vector<std::pair<number, number>> joints;

  /// Returns the first.
  number add(std::string_view role, number count, bool takes_hosts) {
    const auto first = names.size();
    for (number own = 0; own < count; ++own) {
      names.push_back(fmt::format("ib{}{}", role, own + 1));
      if (takes_hosts)
        leaves.push_back(first + own);
    }
    return first;
  }

  void join_all(number first, number count) {
    for (number one = 0; one < count; ++one)
      for (number other = 0; other < one; ++other)
        joints.emplace_back(first + other, first + one);
  }

  /// Returns the first spine.
  number add_trees(number trees, number leaf_count, number spine_count) {
    add("leaf", trees * leaf_count, true);
    const auto spines = add("spine", trees * spine_count, false);
    for (number leaf = 0; leaf < trees * leaf_count; ++leaf)
      for (number spine = 0; spine < spine_count; ++spine)
        joints.emplace_back(leaf, spines + leaf / leaf_count * spine_count + spine);
    return spines;
  }

  /// Each pair of groups gets a link, from members that take turns.
  void join_groups(number first, number groups, number members) {
    for (number one = 0; one < groups; ++one)
      for (number other = 0; other < one; ++other)
        joints.emplace_back(first + one * members + (groups + other - one - 1) % members,
                            first + other * members + (one - other - 1) % members);
  }
};

number product_of(const sizes& size) {
  return std::accumulate(size.begin(), size.end(), number{1},
                         [](number a, number b) { return std::min(a * b, max_switches + 1); });
}

void fat_tree(outline& made, const sizes& size) {
  const auto pods = size.size() == 3 ? size[0] : 1;
  const auto width = size.back();
  const auto spines = made.add_trees(pods, size[size.size() - 2], width);
  if (size.size() < 3)
    return;
  const auto cores = made.add("core", width * size[1], false);
  for (number spine = 0; spine < pods * width; ++spine)
    for (number core = 0; core < size[1]; ++core)
      made.joints.emplace_back(spines + spine, cores + spine % width * size[1] + core);
}

void dragonfly(outline& made, const sizes& size) {
  if (size.size() == 3)
    return made.join_groups(made.add_trees(size[0], size[1], size[2]), size[0], size[2]);
  made.add("sw", size[0] * size[1], true);
  for (number group = 0; group < size[0]; ++group)
    made.join_all(group * size[1], size[1]);
  made.join_groups(0, size[0], size[1]);
}

void grid(outline& made, const sizes& size, bool wraps) {
  made.add("sw", product_of(size), true);
  number stride = 1;
  for (const auto side : size) {
    for (number own = 0; own < made.names.size(); ++own)
      if (own / stride % side + 1 < side)
        made.joints.emplace_back(own, own + stride);
      else if (wraps && side > 2)
        made.joints.emplace_back(own, own - (side - 1) * stride);
    stride *= side;
  }
}

void butterfly(outline& made, const sizes& size) {
  const auto radix = size[0];
  const auto width = product_of(sizes(size[1] - 1, radix));
  for (number stage = 0, stride = 1; stage < size[1] && made.names.size() <= max_switches;
       ++stage, stride *= radix) {
    const auto first =
        made.add(fmt::format("stage{}-", stage + 1), width, stage == 0 || stage + 1 == size[1]);
    for (number own = 0; own < width && stage + 1 < size[1]; ++own)
      for (number digit = 0; digit < radix; ++digit)
        made.joints.emplace_back(
            first + own, first + width + own - own / stride % radix * stride + digit * stride);
  }
}

/// A ring with chords at random, the same each time.
void irregular(outline& made, const sizes& size) {
  grid(made, size, true);
  std::minstd_rand random{static_cast<unsigned>(size[0])};
  for (number own = 0; own < size[0] && size[0] > 3; own += 3)
    made.joints.emplace_back(own, (own + 2 + random() % (size[0] - 3)) % size[0]);
}

struct recipe {
  std::string_view kind;
  std::string_view usual_size;
  number fewest_sizes;
  number most_sizes;
  void (*make)(outline&, const sizes&);
};

constexpr auto recipes = std::to_array<recipe>(
    {{"fat-tree", "4x2", 2, 3, fat_tree},
     {"dragonfly", "5x4", 2, 3, dragonfly},
     {"torus", "3x3x3", 1, 8, [](outline& made, const sizes& size) { grid(made, size, true); }},
     {"mesh", "4x3", 1, 8, [](outline& made, const sizes& size) { grid(made, size, false); }},
     {"hypercube", "3", 1, 1,
      [](outline& made, const sizes& size) { grid(made, sizes(size[0], 2), false); }},
     {"butterfly", "2x3", 2, 2, butterfly},
     {"all-to-all", "5", 1, 1,
      [](outline& made, const sizes& size) {
        made.join_all(made.add("sw", size[0], true), size[0]);
      }},
     {"irregular", "11", 1, 1, irregular}});

result<outline> outline_of(const std::string& shape) {
  const auto text = to_lower(shape);
  const auto colon = text.find(':');
  const auto* const chosen = std::ranges::find(recipes, text.substr(0, colon), &recipe::kind);
  sizes size;
  if (chosen != recipes.end())
    for (const auto piece :
         split(colon == text.npos ? chosen->usual_size : std::string_view{text}.substr(colon + 1),
               'x'))
      size.push_back(std::min(parse_unsigned(piece).value_or(0), max_switches + 1));
  if (chosen == recipes.end() || size.size() < chosen->fewest_sizes ||
      size.size() > chosen->most_sizes || std::ranges::count(size, 0U) > 0)
    return fail("'{}' is not a shape; there are {}", printable(shape), shape_forms);
  outline made;
  if (product_of(size) <= max_switches)
    chosen->make(made, size);
  if (made.names.empty() || made.names.size() > max_switches)
    return fail("{} is too large: its sizes multiply to more than {}, or it has more switches",
                shape, max_switches);
  return made;
}

}  // namespace

result<fabric::subnet> make_fabric(const fabric_design& design) {
  const auto made = outline_of(design.shape);
  const auto rate = fabric::parse_rate(design.rate);
  if (!made || !rate || !rate->is_known())
    return made ? fail("'{}' is not a rate such as 4xHDR", printable(design.rate)) : pass(made);
  const auto leaves = made->leaves.size();
  const number per_leaf = design.hosts > 0       ? design.hosts
                          : design.names.empty() ? 2
                                                 : (design.names.size() + leaves - 1) / leaves;
  const auto hosts = design.names.empty() ? leaves * per_leaf : design.names.size();
  if (hosts > std::min(leaves * per_leaf, max_hosts))
    return fail("{} has no room for {}", design.shape, counted(hosts, "host"));
  fabric::subnet net;
  for (const auto& name : made->names)
    net.devices.push_back(
        {first_switch + guid_step * std::ssize(net.devices), fabric::device_kind::switch_, name});
  bool fits = true;
  const auto plug = [&](fabric::device& one, fabric::device& other) {
    if (fits &= std::max(one.port_count, other.port_count) < max_ports; !fits)
      return;
    const auto near = ++one.port_count;
    const auto far = ++other.port_count;
    one.ports.push_back({.number = near, .active = *rate, .peer = other.id, .peer_port = far});
    other.ports.push_back({.number = far,
                           .id = other.is_switch() ? 0 : other.id + far,
                           .active = *rate,
                           .peer = one.id,
                           .peer_port = near});
  };
  for (number host = 0; host < hosts; ++host) {
    const auto name = design.names.empty() ? fmt::format("cn{}", host + 1) : design.names[host];
    net.devices.push_back({.id = first_host + guid_step * static_cast<fabric::guid>(host),
                           .description = name + " mlx5_0",
                           .host = name});
    plug(net.devices[made->leaves[host / per_leaf]], net.devices.back());
  }
  for (const auto& [one, other] : made->joints)
    for (unsigned cable = 0; cable < design.cables && fits; ++cable)
      plug(net.devices[one], net.devices[other]);
  if (!fits)
    return fail("a switch would need more than {} ports", max_ports);
  std::uint16_t lid = 0;
  for (auto& one : net.devices) {
    one.system = one.id;
    (one.is_switch() ? one.lid : one.ports[0].lid) = ++lid;
  }
  return net;
}

}  // namespace muster::sim
