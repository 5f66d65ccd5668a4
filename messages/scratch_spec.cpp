#include "messages/scratch_spec.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

namespace muster {
namespace {

constexpr std::uint64_t least_ram = std::uint64_t{16} << 20U;
constexpr std::uint64_t usual_ram = std::uint64_t{1} << 30U;
constexpr std::string_view size_units = "KMGT";
constexpr std::string_view known_options =
    "ram=SIZE, disk, mirror, prefer-local, storage=N, meta=N, storage-on=WHERE, meta-on=WHERE, "
    "in=DIR, out=DIR and backend=NAME";
constexpr auto forbiddable = name_list("ram", "disk", "mirror", "prefer-local", "in", "out");

/// At the commas that are not within the brackets of a nodeset.
std::vector<std::string_view> options_in(std::string_view text) {
  std::vector<std::string_view> options;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && text[at] == '[')
      if (const auto end = text.find_first_not_of("0123456789-,/", at + 1);
          end != text.npos && text[end] == ']')
        at = end;
    if (at == text.size() || text[at] == ',') {
      options.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  return options;
}

result<> read_size(std::string_view text, std::uint64_t& bytes) {
  double number = 0;
  const auto* end = text.end();
  const auto [rest, fault] = std::from_chars(text.begin(), end, number, std::chars_format::fixed);
  const auto unit = to_lower(trim({rest, end}));
  const auto power = unit.empty() ? unit.npos : to_lower(size_units).find(unit[0]);
  if (fault != std::errc{} || power == unit.npos ||
      (unit.size() > 1 && unit.substr(1) != "b" && unit.substr(1) != "ib"))
    return fail("needs a size with its unit, as in ram=4G");
  number *= static_cast<double>(std::uint64_t{1024} << (10 * power));
  if (std::isnan(number) || number < least_ram || number > 0x1p50)
    return fail("must be from {} to 1024T", short_size(least_ram));
  bytes = static_cast<std::uint64_t>(number) >> 10U << 10U;
  return {};
}

result<> read_count(std::string_view text, std::uint32_t& count) {
  const auto number = equal_ignoring_case(text, "all") ? server_wish::all : parse_unsigned(text);
  if (!number || *number == 0 || *number > server_wish::all)
    return fail("needs a number of servers from 1, or all");
  count = static_cast<std::uint32_t>(*number);
  return {};
}

result<> read_place(std::string_view text, std::string& where) {
  const auto is_allowed = [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view{"-_.[],@"}.contains(static_cast<char>(letter));
  };
  if (text.empty() || !std::ranges::all_of(text, is_allowed) ||
      std::ranges::count(text, '[') != std::ranges::count(text, ']'))
    return fail("needs first, last, spread or a nodeset");
  const auto word = to_lower(text);
  where = word == "first" || word == "last" || word == "spread" ? word : std::string{text};
  return {};
}

result<> read_directory(std::string_view text, std::string& path) {
  if (!text.starts_with('/'))
    return fail("needs an absolute path");
  if (std::ranges::count(split(text, '/'), "..") > 0)
    return fail("needs a path without '..'");
  path = text;
  return {};
}

result<> read_option(const std::string& name, std::optional<std::string_view> given,
                     scratch_spec& spec) {
  const auto text = given.value_or("");
  const auto flag = [&](auto& target, bool state) -> result<> {
    target = state;
    return given ? fail("takes no value") : result<>{};
  };
  if (name == "ram")
    return read_size(text, spec.ram_bytes);
  if (name == "disk")
    return flag(spec.disk, true);
  if (name == "mirror" || name == "no-mirror")
    return flag(spec.mirror, name == "mirror");
  if (name == "prefer-local" || name == "no-prefer-local")
    return flag(spec.prefer_local, name == "prefer-local");
  if (name == "storage" || name == "meta")
    return read_count(text, (name == "meta" ? spec.metadata : spec.storage).count);
  if (name == "storage-on" || name == "meta-on")
    return read_place(text, (name == "meta-on" ? spec.metadata : spec.storage).where);
  if (name == "in" || name == "out")
    return read_directory(text, name == "in" ? spec.in : spec.out);
  if (name != "backend")
    return fail("is unknown; the options are {}", known_options);
  spec.backend = parse_enum<scratch_backend>(text);
  return spec.backend ? result<>{} : fail("must be glusterfs, beegfs7 or beegfs8");
}

result<> check_caps(const scratch_spec& spec, const scratch_policy& site) {
  const auto backend = name_of(*spec.backend);
  const auto is_it = [&](const auto& other) { return equal_ignoring_case(other, backend); };
  if (spec.backend != site.backend && std::ranges::none_of(site.other_backends, is_it))
    return fail("this site does not offer the back end {}", backend);
  const std::array used{spec.ram_bytes > 0, spec.disk,        *spec.mirror,
                        *spec.prefer_local, !spec.in.empty(), !spec.out.empty()};
  for (std::size_t index = 0; index < used.size(); ++index)
    if (used[index] && std::ranges::count(site.forbidden, forbiddable[index]) > 0)
      return fail("this site does not allow the option {}", forbiddable[index]);
  if (site.max_ram > 0 && spec.ram_bytes > site.max_ram)
    return fail("ram={} is more than the {} that this site allows", short_size(spec.ram_bytes),
                short_size(site.max_ram));
  return {};
}

}  // namespace

std::string short_size(std::uint64_t bytes) {
  std::string_view unit;
  for (std::size_t power = 0; power < size_units.size() && bytes > 0 && bytes % 1024 == 0;
       ++power, bytes /= 1024)
    unit = size_units.substr(power, 1);
  return fmt::format("{}{}", bytes, unit);
}

result<scratch_spec> parse_scratch_spec(std::string_view text) {
  if (text.size() > max_spec_bytes || printable(text) != text)
    return fail("a SPEC is one line of up to {} printable bytes", max_spec_bytes);
  scratch_spec spec;
  std::set<std::string> seen;
  for (const auto option : options_in(text)) {
    if (option.empty() || equal_ignoring_case(option, "default"))
      continue;
    const auto sign = option.find('=');
    auto name = to_lower(trim(option.substr(0, sign)));
    std::ranges::replace(name, '_', '-');
    const auto given =
        sign == option.npos ? std::nullopt : std::optional{trim(option.substr(sign + 1))};
    if (const auto read = read_option(name, given, spec); !read)
      return fail("'{}' {}", option, read.error().message);
    if (name.starts_with("no-"))
      name.erase(0, 3);
    if (!seen.insert(name).second)
      return fail("{} is given twice", name);
  }
  if (spec.disk && spec.ram_bytes > 0)
    return fail("ram and disk exclude each other");
  if (spec.mirror == true && spec.prefer_local == true)
    return fail("mirror and prefer-local exclude each other");
  if (spec.mirror == true && spec.storage.count % 2 != 0)
    return fail("mirror needs an even number of storage servers");
  return spec;
}

std::string to_string(const scratch_spec& spec) {
  std::vector<std::string> options;
  const auto add = [&](bool is_set, std::string option) {
    if (is_set)
      options.push_back(std::move(option));
  };
  const auto add_servers = [&](const std::string& name, const server_wish& wish) {
    add(wish.count > 0,
        name + "=" + (wish.count == server_wish::all ? "all" : std::to_string(wish.count)));
    add(!wish.where.empty(), name + "-on=" + wish.where);
  };
  add(spec.ram_bytes > 0, "ram=" + short_size(spec.ram_bytes));
  add(spec.disk, "disk");
  add(spec.mirror.has_value(), spec.mirror == true ? "mirror" : "no-mirror");
  add(spec.prefer_local.has_value(),
      spec.prefer_local == true ? "prefer-local" : "no-prefer-local");
  add_servers("storage", spec.storage);
  add_servers("meta", spec.metadata);
  add(!spec.in.empty(), "in=" + spec.in);
  add(!spec.out.empty(), "out=" + spec.out);
  if (spec.backend)
    options.push_back(fmt::format("backend={}", name_of(*spec.backend)));
  return options.empty() ? "default" : join(options, ",");
}

result<> check_forbiddable(const std::string& option) {
  if (std::ranges::count(forbiddable, option) == 0)
    return fail("'{}' is none of ram, disk, mirror, prefer-local, in and out", printable(option));
  return {};
}

result<scratch_spec> apply_policy(scratch_spec asked, const scratch_policy& site) {
  const auto& usual = site.defaults;
  asked.backend = asked.backend.value_or(usual.backend.value_or(site.backend));
  if (asked.backend == scratch_backend::glusterfs && asked.metadata != server_wish{})
    return fail("GlusterFS has no metadata servers, so meta and meta-on do not apply");
  if (!asked.disk && asked.ram_bytes == 0) {
    asked.disk = usual.disk || std::ranges::count(site.forbidden, "ram") > 0;
    const auto modest = site.max_ram > 0 ? std::min(usual_ram, site.max_ram) : usual_ram;
    asked.ram_bytes = asked.disk ? 0 : usual.ram_bytes > 0 ? usual.ram_bytes : modest;
  }
  // A default gives way to what the job has asked for.
  asked.mirror = asked.mirror.value_or(usual.mirror == true && asked.prefer_local != true &&
                                       asked.storage.count % 2 == 0);
  asked.prefer_local = asked.prefer_local.value_or(usual.prefer_local == true && !*asked.mirror);
  asked.storage.where = asked.storage.where.empty() ? usual.storage.where : asked.storage.where;
  if (asked.backend != scratch_backend::glusterfs && asked.metadata.where.empty())
    asked.metadata.where = usual.metadata.where;
  asked.in = asked.in.empty() ? usual.in : asked.in;
  asked.out = asked.out.empty() ? usual.out : asked.out;
  const auto allowed = check_caps(asked, site);
  return allowed ? result<scratch_spec>{std::move(asked)} : pass(allowed);
}

}  // namespace muster
