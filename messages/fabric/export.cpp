// The fabric in the files of other programs. No text from a device gets into one as it is.
#include <algorithm>

#include "messages/fabric/hierarchy.hpp"

namespace muster::fabric {
namespace {

/// As Slurm reads it: a range only at the end of a name.
std::string host_list(const std::vector<std::string>& names) {
  constexpr std::size_t max_digits = 9;
  std::vector<std::string> items;
  const auto stem_of = [](const std::string& name) {
    const auto length = name.find_last_not_of("0123456789") + 1;
    return name.substr(0, name.size() - length > max_digits ? name.size() : length);
  };
  for (std::size_t at = 0; at < names.size();) {
    const auto stem = stem_of(names[at]);
    const auto start = at;
    std::vector<std::string> runs;
    while (at < names.size() && stem_of(names[at]) == stem && names[at] != stem) {
      const auto first = names[at].substr(stem.size());
      auto last = first;
      for (++at;
           at < names.size() &&
           names[at] == fmt::format("{}{:0{}}", stem, *parse_unsigned(last) + 1, first.size());
           ++at)
        last = names[at].substr(stem.size());
      runs.push_back(first == last ? first : fmt::format("{}-{}", first, last));
    }
    at = std::max(at, start + 1);
    items.push_back(at == start + 1 ? names[start] : fmt::format("{}[{}]", stem, join(runs, ",")));
  }
  return join(items, ",");
}

std::string for_slurm(const std::vector<branch>& branches, bool is_yaml) {
  std::string text = "# Written by `muster fabric export`.\n";
  if (is_yaml)
    text += "- topology: fabric\n  cluster_default: true\n  tree:\n    switches:\n";
  for (const auto& one : branches) {
    std::vector<std::string> names;
    names.reserve(one.hosts.size() + one.children.size());
    for (const auto* host : one.hosts)
      names.push_back(host->host);
    for (const auto child : one.children)
      names.push_back(branches[child].name);
    text += is_yaml ? fmt::format("      - switch: \"{}\"\n        {}: \"{}\"\n", one.name,
                                  one.hosts.empty() ? "children" : "nodes", host_list(names))
                    : fmt::format("SwitchName={} {}={}\n", one.name,
                                  one.hosts.empty() ? "Switches" : "Nodes", host_list(names));
  }
  return text;
}

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : printable(text))
    quoted += letter == '"' || letter == '\\' ? std::string{'\\', letter}
              : letter == '&'                 ? "&amp;"
                                              : std::string{letter};
  return quoted + '"';
}

std::string for_dot(const picture& whole, const host_filter& wanted) {
  std::map<std::string, std::string> problems;
  for (const auto& one : whole.open)
    if (severity_of(one.kind) == severity::error)
      problems[one.subject] += fmt::format(" {}", name_of(one.kind));
  std::string text = "graph fabric {\n";
  for (const auto& net : whole.subnets) {
    const graph own{net};
    const auto is_shown = [&](const device& one) {
      return one.kind != device_kind::adapter || (one.is_host() && wanted(one));
    };
    for (index place = 0; place < own.size(); ++place)
      if (is_shown(own[place]))
        text +=
            fmt::format("  \"{}\" [label={}, shape={}];\n", guid_text(own[place].id),
                        dot_string(own.names[place]), own[place].is_switch() ? "box" : "ellipse");
    for (const auto& one : own.links) {
      if (!is_shown(own[one.a.device]) || !is_shown(own[one.b.device]))
        continue;
      const auto found = problems.find(own.id_of(one));
      text += fmt::format(
          "  \"{}\" -- \"{}\" [taillabel={}, headlabel={}, label=\"{}{}\"{}{}];\n",
          guid_text(own[one.a.device].id), guid_text(own[one.b.device].id), one.a.number,
          one.b.number, to_string(one.active), found == problems.end() ? "" : found->second,
          found == problems.end() ? "" : ", color=red", one.missing ? ", style=dashed" : "");
    }
  }
  return text + "}\n";
}

std::string id_in_dump(const device& one) {
  return fmt::format("\"{}-{}\"", "HSR"[static_cast<std::size_t>(one.kind)],
                     guid_text(one.id).substr(2));
}

std::string line_of(const subnet& net, const device& own, const port& one) {
  const auto& peer = *net.find(one.peer);
  const auto* far = peer.port_at(one.peer_port);
  const auto bracket = [](const device& at, const port* end) {
    return at.is_switch() || end == nullptr
               ? ""
               : fmt::format("({:x})", static_cast<std::uint64_t>(end->id));
  };
  return fmt::format("[{}]{}\t{}[{}]{}\t\t# {}\"{}\" lid {} {}\n", one.number, bracket(own, &one),
                     id_in_dump(peer), one.peer_port, bracket(peer, far),
                     own.is_switch() ? "" : fmt::format("lid {} lmc {} ", one.lid, one.lmc),
                     printable(peer.description),
                     peer.is_switch() || far == nullptr ? peer.lid : far->lid,
                     to_string(one.active));
}

}  // namespace

std::string dump_of(const subnet& net) {
  constexpr auto keys = name_list("caguid", "switchguid", "rtguid");
  constexpr auto words = name_list("Ca", "Switch", "Rt");
  std::string text = "#\n# Topology file: written by Muster\n#\n";
  for (const auto& one : net.devices) {
    if (one.absent)
      continue;
    const auto kind = static_cast<std::size_t>(one.kind);
    text += fmt::format(
        "\nvendid={:#x}\ndevid={:#x}\nsysimgguid={}\n{}={}\n{}\t{} {}\t\t# \"{}\"{}\n", one.vendor,
        one.model, guid_text(one.system), keys[kind], guid_text(one.id), words[kind],
        one.port_count, id_in_dump(one), printable(one.description),
        one.is_switch() ? fmt::format(" base port 0 lid {} lmc {}", one.lid, one.lmc) : "");
    for (const auto& own : one.ports)
      if (own.peer != 0 && !own.missing && net.find(own.peer) != nullptr)
        text += line_of(net, one, own);
  }
  return text;
}

result<std::string> export_as(const picture& whole, std::string_view format,
                              const host_filter& wanted) {
  const auto chosen = parse_enum<export_format>(format);
  if (!chosen)
    return fail("'{}' is not a format; there are slurm, slurm-yaml, dot and ibnetdiscover",
                printable(format));
  if (whole.subnets.empty())
    return fail(error_kind::not_found, "no fabric has been swept");
  if (chosen == export_format::dot)
    return for_dot(whole, wanted);
  if (chosen == export_format::ibnetdiscover)
    return whole.subnets.size() == 1 ? result<std::string>{dump_of(whole.subnets[0])}
                                     : fail("a dump holds one subnet; name it with --subnet");
  const auto branches = hierarchy_of(whole.subnets, wanted);
  if (branches.empty())
    return fail(error_kind::not_found,
                "no adapter on a switch has a host's name; a node-name-map can give them names");
  return for_slurm(branches, chosen == export_format::slurm_yaml);
}

}  // namespace muster::fabric
