// Finds the faults of a plan. Names end up in host files, boot scripts and commands, so each kind
// of text has a short list of the characters that it may hold.
#include <algorithm>
#include <unordered_map>

#include "messages/address.hpp"
#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

constexpr std::size_t max_word_length = 100;
constexpr std::size_t max_label_length = 4096;
constexpr std::uint32_t max_vlan = 4095;

std::string shown(std::string_view text) {
  return printable(text.substr(0, max_word_length));
}

/// Free text on one line that cannot be taken for a list or a range.
bool is_phrase(std::string_view text) {
  return !text.empty() && text.size() <= max_word_length && trim(text) == text &&
         text.find_first_of(",[]") == std::string_view::npos && printable(text) == text;
}

bool is_group_name(std::string_view text) {
  return text.size() <= max_word_length && std::ranges::all_of(split(text, ':'), is_host_name);
}

/// The nid of which a name in lower case is an alias: nid000123, nid123 or 123.
std::optional<std::uint64_t> nid_in(std::string_view name) {
  const bool prefixed = name.starts_with("nid");
  const auto digits = name.substr(prefixed ? 3 : 0);
  const bool padded = digits.size() > 1 && digits[0] == '0';
  return !padded || (prefixed && digits.size() == 6) ? parse_unsigned(digits) : std::nullopt;
}

class checker {
 public:
  std::vector<fault> run(const plan& whole) {
    if (whole.locations.size() > max_plan_locations)
      return {{.table = location::table,
               .cause = fmt::format("a plan has at most {} locations", max_plan_locations)}};
    xnames_.reserve(whole.locations.size());
    names_.reserve(whole.locations.size());
    for (const auto& place : whole.locations)
      check_place(place);
    for (const auto& place : whole.locations) {
      if (!place.name.empty())
        check_name(place, place.name, type_of(place.xname) == xname_type::cabinet);
      for (const auto& alias : place.aliases)
        check_name(place, alias, false);
    }
    for (const auto& link : whole.cables)
      check_cable(link);
    for (const auto& net : whole.networks)
      check_network(net);
    return std::move(faults_);
  }

 private:
  template <class Key>
  using owners = std::unordered_map<Key, const location*>;

  template <class T>
  void report(const T& record, std::string_view cause) {
    faults_.push_back(
        {T::table, key_of(record), {}, fmt::format("{}: {}", shown(key_of(record)), cause)});
  }

  void collide(const location& place, const location& other, std::string cause) {
    faults_.push_back({location::table, place.xname, other.xname, std::move(cause)});
  }

  template <class Key>
  void claim(owners<Key>& taken, Key key, const location& place, std::string_view what) {
    const auto [entry, fresh] = taken.try_emplace(std::move(key), &place);
    if (!fresh && entry->second != &place)
      collide(place, *entry->second,
              fmt::format("duplicate {} {}: both {} and {} have it", what, entry->first,
                          shown(entry->second->xname), shown(place.xname)));
  }

  void check_place(const location& place) {
    const auto type = type_of(place.xname);
    if (!type)
      return report(place, "not an xname in normal form");
    if (!xnames_.try_emplace(place.xname, &place).second)
      report(place, "duplicate location");
    if (place.nid && type != xname_type::node && type != xname_type::virtual_node)
      report(place, fmt::format("only a node has a nid, and this is a {}", name_of(*type)));
    else if (place.nid)
      claim(nids_, std::uint64_t{*place.nid}, place, "nid");
    check_words(place);
    check_addresses(place, *type);
    if (!place.controller_base.empty() || !place.mac_prefix.empty())
      check_cabinet(place, *type);
  }

  void check_words(const location& place) {
    for (const auto* word : {&place.role, &place.subrole, &place.hardware_class})
      if (!word->empty() && !is_phrase(*word))
        report(place, fmt::format(
                          "'{}' is no role or class: one is a few words without commas or brackets",
                          shown(*word)));
    for (const auto& group : place.groups)
      if (!is_group_name(group))
        report(place, fmt::format("the group name '{}' may hold only letters and digits, with '-', "
                                  "'_', '.' or ':' between them, and {} in all",
                                  shown(group), max_word_length));
    for (const auto& [key, text] : place.labels)
      if (key.empty() || key.size() > max_label_length || text.size() > max_label_length)
        report(place, fmt::format("the label '{}' needs a name, and has at most {} bytes",
                                  shown(key), max_label_length));
  }

  void check_addresses(const location& place, xname_type type) {
    const auto check = [&](const std::string& text, auto normalize, auto& taken, const char* what) {
      if (text.empty())
        return;
      if (normalize(text) == text)
        claim(taken, std::string_view{text}, place, what);
      else
        report(place, fmt::format("'{}' is no {} in normal form", shown(text), what));
    };
    check(place.ip, normalize_ip, ips_, "IP address");
    check(place.mac, normalize_mac, macs_, "MAC");
    if (!is_controller(type) && !is_switch(type)) {
      if (!place.address.empty())
        report(place, fmt::format("only a controller or a switch has an address, and this is a {}",
                                  name_of(type)));
    } else if (!address_of(place).empty()) {
      auto origin = origin_of(address_of(place));
      const auto same_ip = ips_.find(place.ip);
      const bool reported =
          place.address.empty() && (same_ip == ips_.end() || same_ip->second != &place);
      if (origin && !reported)
        claim(origins_, std::move(*origin), place, "controller address");
      else if (!reported)
        report(place, origin.error().message);
    }
  }

  void check_cabinet(const location& place, xname_type type) {
    if (type != xname_type::cabinet)
      return report(place, "only a cabinet has a controller_base or a mac_prefix");
    if (!computed_mac("x0c0b0", place.mac_prefix))
      report(place, fmt::format("the mac_prefix '{}' is not one byte, such as 02",
                                shown(place.mac_prefix)));
    if (place.controller_base.empty())
      return;
    const auto base = ip_range::parse(place.controller_base);
    if (base && base->is_v4() && base->prefix_length() < 32)
      claim(bases_, *base->address_at(0), place, "controller_base");
    else
      report(place, fmt::format("the controller_base '{}' is not an IPv4 address with a prefix "
                                "length, such as 192.0.2.1/24",
                                shown(place.controller_base)));
  }

  void check_name(const location& place, const std::string& name, bool of_rack) {
    if (of_rack && !is_phrase(name))
      return report(
          place, fmt::format("'{}' is no rack name: one is a few words without commas or brackets",
                             shown(name)));
    if (!of_rack && !is_host_name(name))
      return report(
          place,
          fmt::format(
              "the name '{}' may hold only letters and digits, with '-', '_' or '.' between them",
              shown(name)));
    auto lowered = to_lower(name);
    const auto check_against = [&](const auto& taken, const auto& key, std::string_view what) {
      const auto other = taken.find(key);
      if (other != taken.end() && other->second != &place)
        collide(place, *other->second,
                fmt::format("the name {} of {} is the {} of {}", name, shown(place.xname), what,
                            other->second->xname));
    };
    if (const auto nid = nid_in(lowered))
      check_against(nids_, *nid, "nid");
    if (lowered.starts_with('x') || lowered.starts_with('d'))
      check_against(xnames_, normalize_xname(lowered).value_or(""), "xname");
    claim(names_, std::move(lowered), place, "name");
  }

  void check_cable(const cable& link) {
    if (!is_switch(type_of(link.switch_xname).value_or(xname_type::system)))
      report(link, fmt::format("{} is not a management switch", shown(link.switch_xname)));
    if (!type_of(link.device) || link.device == link.switch_xname)
      report(link, fmt::format("'{}' cannot be at the other end", shown(link.device)));
    if (!is_phrase(link.port))
      report(link, "a port needs a short name without commas or brackets");
    const auto [entry, fresh] = ports_.try_emplace(to_lower(key_of(link)), &link);
    if (!fresh)
      faults_.push_back({cable::table, key_of(link), key_of(*entry->second),
                         fmt::format("two devices on port {} of {}: {} and {}", shown(link.port),
                                     shown(link.switch_xname), shown(entry->second->device),
                                     shown(link.device))});
    if (link.connector.empty())
      return;
    if (type_of(link.connector) != xname_type::mgmt_switch_connector ||
        parent_of(link.connector) != link.switch_xname)
      report(link, fmt::format("{} is not a connector of this switch", shown(link.connector)));
    else if (!ports_.try_emplace(link.connector, &link).second && fresh)
      report(link, fmt::format("duplicate connector {}", link.connector));
  }

  void check_network(const network& net) {
    if (!is_group_name(net.name))
      report(net,
             "a network needs a name of letters and digits, with '-', '_' or '.' between them");
    if (!networks_.try_emplace(to_lower(net.name), &net).second)
      report(net, "duplicate network");
    for (const auto& range : net.ranges)
      if (const auto parsed = ip_range::parse(range); !parsed)
        report(net, parsed.error().message);
    if (net.vlan > max_vlan)
      report(net, fmt::format("VLAN numbers end at {}", max_vlan));
  }

  std::vector<fault> faults_;
  owners<std::string_view> xnames_, ips_, macs_;
  owners<std::string> names_, origins_, bases_;
  owners<std::uint64_t> nids_;
  /// By key in lower case, and by connector.
  std::unordered_map<std::string, const cable*> ports_;
  std::unordered_map<std::string, const network*> networks_;
};

}  // namespace

std::vector<fault> validate(const plan& whole) {
  return checker{}.run(whole);
}

}  // namespace muster
