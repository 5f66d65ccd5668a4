// Changing the plan through SLS. Its entries are read as those of a file are, and what SLS has no
// place for stays as it is.
#include <algorithm>

#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/routes.hpp"
#include "actors/cray/rules/sls.hpp"
#include "config/plan_file.hpp"
#include "config/sls_entries.hpp"
#include "messages/plan_rules.hpp"

namespace muster::cray {
namespace {

void keep_unspoken(location& is, const location& was) {
  const auto keep = [&](auto... members) {
    ((codec::is_empty(is.*members) ? void(is.*members = was.*members) : void()), ...);
  };
  keep(&location::groups, &location::mac, &location::address, &location::labels);
  if (!is_switch(*type_of(is.xname)))
    keep(&location::ip);
  if (!is_host_name(was.name))
    keep(&location::name);
  if (was.nid == default_nid(was.xname))
    keep(&location::nid);
}

void keep_unspoken(network& is, const plan& current) {
  for (const auto& was : current.networks)
    is.management = is.management || (was.management && equal_ignoring_case(was.name, is.name));
}

bool is_implied(const location& place) {
  return is_bare(place) && type_of(place.xname) == xname_type::node_bmc;
}

/// The part of a multipart form with this name, or else the whole body.
result<std::string_view> file_in(const call& asked, std::string_view name) {
  constexpr std::string_view mark = "boundary=";
  const std::string_view body = asked.upload;
  const auto at = to_lower(asked.content_type).find(mark);
  if (at == std::string::npos)
    return body;
  std::string boundary{
      split(std::string_view{asked.content_type}.substr(at + mark.size()), ';')[0]};
  std::erase(boundary, '"');
  const auto delimiter = "\r\n--" + boundary;
  for (auto start = body.find(delimiter.substr(2)); start != body.npos;) {
    const auto content = body.find("\r\n\r\n", start);
    const auto end = content == body.npos ? content : body.find(delimiter, content + 4);
    if (end == body.npos)
      break;
    const auto headers = body.substr(start, content - start);
    if (headers.contains(fmt::format(" name=\"{}\"", name)) ||
        headers.contains(fmt::format(" name={}", name)))
      return body.substr(content + 4, end - content - 4);
    start = end + 2;
  }
  return fail("the form has no whole file {}", name);
}

reply load(transaction& change, const call& asked) {
  plan_edit edit{change, asked.hub};
  const auto& current = edit.content();
  const auto text = file_in(asked, "sls_dump");
  auto file = text ? read_plan(*text, "sls_dump", current, plan_format::sls) : pass(text);
  if (!file)
    return pass(file);
  auto& wanted = file->content;
  std::vector<location> unlisted;
  for (const auto& was : current.locations)
    if (find_location(wanted, was.xname) == nullptr && !storage::is_node(was) &&
        (change.has<component_record>(was.xname) || change.has<endpoint_record>(was.xname)))
      unlisted.push_back(was);
  for (auto& place : wanted.locations)
    if (const auto* was = edit.find(place.xname))
      keep_unspoken(place, *was);
  for (auto& net : wanted.networks)
    keep_unspoken(net, current);
  std::ranges::move(unlisted, std::back_inserter(wanted.locations));
  edit.replace(std::move(wanted));
  const auto planned = edit.commit();
  return planned ? reply{no_content()} : pass(planned);
}

/// What one entry of a file's Hardware or Networks gives.
result<plan> read_entry(std::string_view section, const std::string& key, const value& entry) {
  if (!entry.is_object())
    return fail("expected a JSON object");
  const value file = value::object{{std::string{section}, value::object{{key, entry}}}};
  auto read = read_plan(to_json(file), "request", {}, plan_format::sls);
  return read ? result<plan>{std::move(read->content)} : pass(read);
}

/// The port of the cable that SLS shows at this xname, or nothing.
std::string port_at(transaction& change, const call& asked, const std::string& xname) {
  if (type_of(xname) != xname_type::mgmt_switch_connector)
    return {};
  const auto state = sls_state_of(change.unchecked(), asked.hub);
  const auto* entry = state->entry_at(xname);
  return entry == nullptr ? "" : (*entry)["ExtraProperties"]["VendorName"].text();
}

void unplug(plan& whole, std::string_view connector, std::string_view port) {
  std::erase_if(whole.cables, [&](const cable& link) {
    return link.switch_xname == parent_of(connector) && link.port == port;
  });
}

reply finish(plan_edit& edit, plan whole, answer done) {
  edit.replace(std::move(whole));
  const auto planned = edit.commit();
  return planned ? reply{std::move(done)} : pass(planned);
}

/// The request as its answer shows it, with no password.
value echo_of(const value& entry, const plan& read, const std::string& xname) {
  const auto file = parse_json(write_plan(read, plan_format::sls).value_or("")).value_or(value{});
  auto kept = file["Hardware"][xname];
  if (auto properties = kept["ExtraProperties"]; !properties[own_property].is_null()) {
    properties.erase(own_property);
    kept.set("ExtraProperties", std::move(properties));
  }
  return kept.is_null() ? value::object{{"Xname", xname}, {"Class", entry["Class"]}} : kept;
}

reply set_hardware(transaction& change, const call& asked) {
  form given{asked.body};
  const auto xname =
      asked.ids.empty() ? given.xname("Xname") : given.take(normalize_xname(asked.ids[0]));
  const auto read = given.check() ? read_entry("Hardware", xname, asked.body) : pass(given.check());
  if (!read)
    return pass(read);
  plan_edit edit{change, asked.hub};
  const auto* was = edit.find(xname);
  const auto port = port_at(change, asked, xname);
  const bool exists = !port.empty() || (was != nullptr && !is_implied(*was));
  if (exists && asked.ids.empty())
    return fail(error_kind::conflict, "{} is in the plan already", xname);
  auto whole = edit.content();
  unplug(whole, xname, port);
  std::erase_if(whole.locations, [&](const location& place) { return place.xname == xname; });
  for (auto place : read->locations) {
    if (place.xname == xname && was != nullptr)
      keep_unspoken(place, *was);
    if (place.xname == xname || edit.find(place.xname) == nullptr)
      whole.locations.push_back(std::move(place));
  }
  std::ranges::copy(read->cables, std::back_inserter(whole.cables));
  for (const auto& net : read->networks) {
    std::erase_if(whole.networks, [&](const network& other) { return other.name == net.name; });
    whole.networks.push_back(net);
  }
  auto done =
      asked.ids.empty() ? message("inserted new entry") : json(echo_of(asked.body, *read, xname));
  done.status = exists ? 200 : 201;
  return finish(edit, std::move(whole), std::move(done));
}

reply remove_hardware(transaction& change, const call& asked) {
  const auto xname = normalize_xname(asked.ids[0]);
  if (!xname)
    return pass(xname);
  plan_edit edit{change, asked.hub};
  const auto port = port_at(change, asked, *xname);
  if (port.empty() && edit.find(*xname) == nullptr)
    return fail(error_kind::not_found, "{} is not in the plan", *xname);
  auto whole = edit.content();
  unplug(whole, *xname, port);
  for (const auto& place : edit.before().within(*xname))
    edit.remove(place.xname);
  const auto* above = edit.find(parent_of(*xname));
  if (above != nullptr && is_implied(*above) && !change.has<component_record>(above->xname) &&
      std::ranges::count(whole.cables, above->xname, &cable::device) == 0)
    edit.remove(above->xname);
  return finish(edit, std::move(whole), message("deleted entry and its descendants"));
}

std::size_t drop_network(plan& whole, std::string_view name) {
  return std::erase_if(whole.networks,
                       [&](auto& net) { return equal_ignoring_case(net.name, name); });
}

reply set_network(transaction& change, const call& asked) {
  form given{asked.body};
  const auto name = asked.ids.empty() ? given.text("Name") : asked.ids[0];
  if (name.empty() ||
      (!given.text("Name").empty() && !equal_ignoring_case(given.text("Name"), name)))
    given.refuse("Name", asked.ids.empty() ? "a name" : "the name in the path");
  auto read = given.check() ? read_entry("Networks", name, asked.body) : pass(given.check());
  if (!read)
    return pass(read);
  plan_edit edit{change, asked.hub};
  auto whole = edit.content();
  const bool exists = drop_network(whole, name) > 0;
  if (exists && asked.ids.empty())
    return fail(error_kind::conflict, "there is a network {} already", name);
  for (auto& net : read->networks)
    keep_unspoken(whole.networks.emplace_back(std::move(net)), edit.content());
  return finish(edit, std::move(whole), json(asked.body, exists ? 200 : 201));
}

reply remove_network(transaction& change, const call& asked) {
  plan_edit edit{change, asked.hub};
  auto whole = edit.content();
  if (drop_network(whole, asked.ids[0]) == 0)
    return fail(error_kind::not_found, "there is no network {}", printable(asked.ids[0]));
  return finish(edit, std::move(whole), *deleted(1));
}

}  // namespace

route_list sls_changes() {
  using enum role;
  return {{"POST", "loadstate", admin, load, api_route::trait::takes_file},
          {"POST", "hardware", admin, set_hardware},
          {"PUT", "hardware/*", admin, set_hardware},
          {"DELETE", "hardware/*", admin, remove_hardware},
          {"POST", "networks", admin, set_network},
          {"PUT", "networks/*", admin, set_network},
          {"DELETE", "networks/*", admin, remove_network}};
}

}  // namespace muster::cray
