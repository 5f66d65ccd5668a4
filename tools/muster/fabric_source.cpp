#include "tools/muster/fabric_source.hpp"

#include <algorithm>
#include <filesystem>

#include "config/fabric/files.hpp"
#include "messages/fabric/checks.hpp"
#include "messages/fabric/views.hpp"
#include "messages/nodeset.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

using fabric::picture;
using subnets = std::vector<fabric::subnet>;

constexpr std::size_t max_faults_shown = 20;

bool is_file(const std::string& path) {
  std::error_code ignored;
  return path == "-" || std::filesystem::exists(path, ignored);
}

/// Each is a subnet, named after its file.
result<subnets> read_dumps(const std::string& paths) {
  subnets all;
  for (const auto piece :
       is_file(paths) ? std::vector<std::string_view>{paths} : split(paths, ',')) {
    const std::string path{piece};
    const auto text = fabric::read_capture(path);
    auto net = text ? fabric::read_dump(*text, path) : pass(text);
    if (!net)
      return pass(net);
    const auto file = std::filesystem::path{path}.filename();
    net->name = path == "-" ? "stdin" : (file.extension() == ".gz" ? file.stem() : file).stem();
    if (std::ranges::count(all, net->name, &fabric::subnet::name) > 0)
      net->name = path;
    all.push_back(std::move(*net));
  }
  return all;
}

/// The hub's subnets, as it would save them.
result<subnets> fetch_dumps(invocation& call, const std::string& at) {
  const auto summary = call.hub.get("/fabric", {{"at", at}, {"subnet", call["subnet"]}});
  if (!summary)
    return pass(summary);
  subnets all;
  for (const auto& row : (*summary)["subnets"].items()) {
    const auto& name = row["name"].text();
    const auto saved =
        call.hub.get("/fabric/export", {{"at", at}, {"subnet", name}, {"format", "ibnetdiscover"}});
    auto net = saved ? fabric::read_dump((*saved)["text"].text(), name) : pass(saved);
    if (!net)
      return pass(net);
    net->name = name;
    all.push_back(std::move(*net));
  }
  if (all.empty())
    return fail(error_kind::not_found, "no fabric has been swept; name a dump with --from");
  return all;
}

result<> add_names(const invocation& call, subnets& all) {
  if (call.has("node_name_map")) {
    const auto text = fabric::read_capture(call["node_name_map"]);
    const auto names = text ? fabric::read_name_map(*text, call["node_name_map"]) : pass(text);
    if (!names)
      return pass(names);
    for (auto& net : all)
      name_devices(net, *names);
  }
  if (!call.has("roots"))
    return {};
  const auto text = call["roots"];
  const auto set = nodeset::parse(text);
  if (!set || set->size() > fabric::last_unicast_lid)
    return set ? fail("--roots names more switches than a subnet can have") : pass(set);
  std::vector<std::string> roots;
  set->for_each([&](std::string_view name) { roots.emplace_back(name); });
  for (auto& net : all)
    if (const auto unknown = mark_roots(net, roots); !unknown.empty() && all.size() == 1)
      return fail("--roots: there is no switch '{}'", unknown);
  return {};
}

result<picture> load(invocation& call) {
  if (call.has("from") && call.has("at"))
    return fail("a dump has no past: give --from or --at, not both");
  auto all = call.has("from") ? read_dumps(call["from"]) : fetch_dumps(call, call["at"]);
  if (!all)
    return pass(all);
  if (call.has("subnet") &&
      std::erase_if(*all, [&](auto& net) { return net.name != call["subnet"]; }) > 0 &&
      all->empty())
    return fail(error_kind::not_found, "there is no subnet {}", call["subnet"]);
  if (const auto named = add_names(call, *all); !named)
    return pass(named);
  picture whole{std::move(*all)};
  if (call.has("routes")) {
    const auto text = fabric::read_capture(call["routes"]);
    if (const auto read = text ? read_routes(*text, call["routes"], whole.subnets) : pass(text);
        !read)
      return pass(read);
  }
  if (call.has("plan")) {
    const auto text = fabric::read_capture(call["plan"]);
    auto cables = text ? fabric::read_cables(*text, call["plan"]) : pass(text);
    if (!cables)
      return pass(cables);
    assign_subnets(*cables, whole.subnets);
    whole.plan = std::move(*cables);
  }
  for (const auto& net : whole.subnets) {
    fabric::expectations wanted;
    std::ranges::copy_if(whole.plan, std::back_inserter(wanted.plan),
                         [&](const auto& cable) { return cable.subnet == net.name; });
    std::ranges::move(check_subnet(fabric::graph{net}, wanted), std::back_inserter(whole.open));
  }
  sort_findings(whole.open);
  return whole;
}

void report_faults(const subnets& all) {
  for (const auto& net : all) {
    for (std::size_t at = 0; at < std::min(net.faults.size(), max_faults_shown); ++at)
      print_error(
          printable(fmt::format("{}:{}: {}", net.file, net.faults[at].line, net.faults[at].text)));
    if (net.faults.size() > max_faults_shown)
      print_error(fmt::format("and {} more, which `muster fabric check` lists",
                              net.faults.size() - max_faults_shown));
    if (net.head.is_partial())
      print_error(printable(net.file) + ": the scan is partial");
  }
}

result<value> answer(const picture& whole, std::string_view path, const api_call& asked) {
  if (path.empty())
    return summary_of(whole);
  if (path == "/findings")
    return rows_of(whole.open);
  if (path == "/trace")
    return trace(whole, asked["a"], asked["b"]);
  const auto set = nodeset::parse(asked["set"]);
  const auto count = asked.number("count", 0);
  if (!set || !count)
    return set ? pass(count) : pass(set);
  const auto wanted = [&](const fabric::device& one) {
    return asked["set"].empty() || set->contains(one.host);
  };
  if (path == "/place")
    return place(whole, *count, wanted);
  const auto text = export_as(whole, asked["format"], wanted);
  return text ? result<value>{value::object{{"text", *text}}} : pass(text);
}

}  // namespace

bool reads_files(const invocation& call) {
  return !call.pick({"from", "routes", "plan", "node_name_map", "roots"}).empty();
}

result<value> ask_fabric(invocation& call, std::string_view path, text_map parameters) {
  if (!reads_files(call)) {
    parameters.merge(call.pick({"at", "subnet"}));
    return call.hub.get(fmt::format("/fabric{}", path), parameters);
  }
  const auto whole = load(call);
  if (whole && path != "/findings")
    report_faults(whole->subnets);
  return whole ? answer(*whole, path, {std::move(parameters)}) : pass(whole);
}

result<value> compare_fabrics(invocation& call, const std::string& before,
                              const std::string& after) {
  const auto is_moment = [](const std::string& text) {
    return text.empty() ||
           (!is_file(text) && parse_moment(text, {std::chrono::floor<std::chrono::microseconds>(
                                                     std::chrono::system_clock::now())}));
  };
  if (is_moment(before) && is_moment(after))
    return call.hub.get("/fabric/diff",
                        {{"from", before}, {"to", after}, {"subnet", call["subnet"]}});
  std::vector<picture> both;
  for (const auto* side : {&before, &after}) {
    auto all = is_moment(*side) ? fetch_dumps(call, *side) : read_dumps(*side);
    if (const auto named = all ? add_names(call, *all) : pass(all); !named)
      return pass(named);
    report_faults(*all);
    both.push_back({std::move(*all)});
  }
  return difference_of(both[0], both[1]);
}

}  // namespace muster::cli
