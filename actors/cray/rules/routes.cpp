#include "actors/cray/rules/routes.hpp"

#include <algorithm>
#include <charconv>

namespace muster::cray {
namespace {

std::string unescaped(std::string_view step) {
  std::string plain;
  for (std::size_t at = 0; at < step.size(); ++at) {
    unsigned char byte = 0;
    const auto* digits = step.data() + at + 1;
    const bool is_escape = step[at] == '%' && at + 2 < step.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    // Keys in the store end at a zero byte.
    plain += is_escape && byte != 0 ? static_cast<char>(byte) : step[at];
    at += is_escape && byte != 0 ? 2 : 0;
  }
  return plain;
}

bool fits(std::string_view pattern, std::string_view path, texts& ids) {
  ids.clear();
  for (auto star = pattern.find('*'); star != pattern.npos; star = pattern.find('*')) {
    if (!path.starts_with(pattern.substr(0, star)))
      return false;
    const auto step = path.substr(star, path.find('/', star) - star);
    if (step.empty())
      return false;
    ids.push_back(unescaped(step));
    path.remove_prefix(star + step.size());
    pattern.remove_prefix(star + 1);
  }
  return pattern == path;
}

match find_in(service of, std::string_view method, std::string_view path) {
  path.remove_suffix(path.ends_with('/') ? 1 : 0);
  match found;
  for (const auto& route : all_routes()) {
    if (route.of == of && route.method == method && fits(route.path, path, found.ids)) {
      found.route = &route;
      break;
    }
  }
  return found;
}

bool is_bare_pcs(std::string_view path) {
  return path.starts_with("/transitions") || path.starts_with("/power-status");
}

}  // namespace

const route_list& all_routes() {
  static const auto all = [] {
    route_list routes;
    const auto add = [&](service of, route_list more) {
      for (auto& route : more)
        route.of = of;
      routes.insert(routes.end(), more.begin(), more.end());
    };
    for (const auto group :
         {component_reads, component_patches, component_changes, service_routes, group_routes,
          lock_routes, subscription_routes, endpoint_routes, component_endpoint_routes,
          interface_routes, hardware_reads, hardware_changes})
      add(service::hsm, group());
    add(service::sls, sls_reads());
    add(service::sls, sls_changes());
    add(service::bss, bss_routes());
    add(service::pcs, pcs_routes());
    return routes;
  }();
  return all;
}

bool is_cray_path(std::string_view path) {
  return std::ranges::any_of(base_paths, [&](auto& base) { return path.starts_with(base.path); }) ||
         is_bare_pcs(path);
}

match find_route(std::string_view method, std::string_view path) {
  for (const auto& base : base_paths)
    if (path.starts_with(base.path))
      if (auto found = find_in(base.of, method, path.substr(base.path.size())); found.route)
        return found;
  return is_bare_pcs(path) ? find_in(service::pcs, method, path.substr(1)) : match{};
}

}  // namespace muster::cray
