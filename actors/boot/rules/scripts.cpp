#include "actors/boot/rules/scripts.hpp"

#include <algorithm>

#include "actors/boot/rules/boot_text.hpp"

namespace muster::boot {
namespace {

using storage::boot_table;

constexpr int retry_seconds = 30;
constexpr std::uint64_t max_retry = 1'000'000;

/// A failure, unlike a plain exit, sends UEFI firmware on to its next boot device.
std::string refusal_script(std::string_view reason) {
  return fmt::format("#!ipxe\necho Muster: {}\nexit 1\n", reason);
}

std::string url_of(const boot_table& table, const std::string& reference, const asker& who) {
  const auto* image = is_url(reference) ? nullptr : table.image(reference);
  return image == nullptr
             ? reference
             : fmt::format("{}{}{}", who.image_origin.empty() ? who.origin : who.image_origin,
                           images_path, image->sha256);
}

/// To the kernel, a blank between quotes does not end a parameter.
std::string without_quoted_blanks(std::string params) {
  bool is_quoted = false;
  for (auto& letter : params) {
    is_quoted = is_quoted != (letter == '"');
    letter = is_quoted && letter == ' ' ? '_' : letter;
  }
  return params;
}

/// Adds those that the entry lacks, before a "--", after which all is for init.
std::string command_line(const boot_entry& entry, const std::vector<std::string>& added) {
  const auto padded = " " + entry.params + " ";
  const auto words = without_quoted_blanks(padded);
  const auto end = std::min(words.find(" -- "), entry.params.empty() ? 0 : padded.size() - 1);
  const std::string_view own{words.data(), end};
  // UEFI kernels load the initrd by this name.
  std::string line = entry.initrd.empty() || own.contains(" initrd=") ? "" : " initrd=initrd";
  line.append(padded, 0, end);
  for (const auto& word : added)
    if (!own.contains(" " + word.substr(0, word.find('=') + 1)))
      line.append(" ").append(word);
  if (const auto rest = trim(std::string_view{padded}.substr(end)); !rest.empty())
    line.append(" ").append(rest);
  return line;
}

std::string booting_script(const boot_table& table, const boot_entry& entry, const asker& who,
                           std::string_view selector, std::vector<std::string> added) {
  if (!who.mac.empty())
    std::ranges::replace(added.emplace_back("BOOTIF=01-" + who.mac), ':', '-');
  auto script = fmt::format("#!ipxe\nkernel --name kernel {}{} || goto boot_retry\n",
                            url_of(table, entry.kernel, who), command_line(entry, added));
  if (!entry.initrd.empty())
    script += fmt::format("initrd --name initrd {} || goto boot_retry\n",
                          url_of(table, entry.initrd, who));
  // Without imgfree and --replace, each try would stay in memory and be handed to the kernel.
  script += fmt::format(
      "boot || goto boot_retry\n:boot_retry\nimgfree\nsleep {}\n"
      "chain --replace --autofree {}{}?{}&retry={} || goto boot_retry\n",
      retry_seconds, who.origin, who.path, selector, who.retry + 1);
  return script;
}

std::string origin_for(const http_request& request, std::uint16_t port) {
  // The Host header is right also behind address translation.
  if (const auto host = request.headers.find("host"); host != request.headers.end()) {
    const auto where = parse_endpoint(host->second);
    if (where && (is_host_name(where->host) || normalize_ip(where->host)))
      return "http://" + to_string(*where);
    if (is_host_name(host->second))
      return "http://" + host->second;
  }
  const auto& local = request.local_address;
  return "http://" + to_string(endpoint{local.substr(0, local.find('%')), port});
}

}  // namespace

result<asker> asker_in(const http_request& request, std::uint16_t port) {
  asker who{.origin = origin_for(request, port)};
  int selectors = 0;
  for (const auto& [key, text] : request.query) {
    if (key == "retry")
      who.retry = std::min(parse_unsigned(text).value_or(0), max_retry);
    if (key != "mac" && key != "xname" && key != "nid" && key != "name")
      continue;
    ++selectors;
    if (key == "mac")
      who.mac = normalize_mac(text).value_or("");
    else if (key == "nid")
      who.name = parse_unsigned(text) ? "nid" + text : "";
    else
      who.name = is_host_name(text) ? text : "";
    if (who.mac.empty() && who.name.empty())
      return fail("'{}' is not a valid {}", printable(text.substr(0, 80)), key);
  }
  if (selectors != 1)
    return fail("give exactly one of mac, xname, nid and name");
  return who;
}

std::string node_script(const boot_table& table, const location& node, const asker& who,
                        std::vector<std::string> added) {
  const auto* chosen = table.choose(node);
  if (chosen == nullptr)
    return refusal_script(fmt::format("{} has nothing to boot. See muster boot set.", node.xname));
  const auto own = "xname=" + node.xname;
  if (node.nid)
    added.insert(added.begin(), fmt::format("nid={}", *node.nid));
  added.insert(added.begin(), own);
  return booting_script(table, chosen->second, who, who.mac.empty() ? own : "mac=" + who.mac,
                        std::move(added));
}

std::string discovery_script(const boot_table& table, const asker& who,
                             const std::vector<std::string>& added) {
  const auto* chosen = table.entry_at(boot_level::discovery);
  if (chosen == nullptr)
    return refusal_script(fmt::format(
        "{} is not known, and no discovery image is set. See muster boot set --discovery.",
        who.mac));
  return booting_script(table, chosen->second, who, "mac=" + who.mac, added);
}

std::string stranger_script(const asker& who) {
  return refusal_script(
      fmt::format("{} is not known, and discovery is off on this network.", who.mac));
}

discovery_ranges::discovery_ranges(const std::vector<std::string>& wanted,
                                   const std::vector<network>& networks) {
  for (const auto& name : wanted) {
    const auto named = std::ranges::find_if(
        networks, [&](const network& net) { return equal_ignoring_case(net.name, name); });
    for (const auto& cidr : named != networks.end() ? named->ranges : std::vector{name}) {
      if (const auto range = ip_range::parse(cidr))
        ranges.push_back(*range);
      else
        unknown_names.push_back(name);
    }
  }
}

bool discovery_ranges::contains(std::string_view ip) const {
  return std::ranges::any_of(ranges, [&](const ip_range& range) { return range.contains(ip); });
}

}  // namespace muster::boot
