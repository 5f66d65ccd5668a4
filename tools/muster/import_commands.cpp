// muster import csm: gathers the dumps, which the hub reads and stores in one commit.
#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "config/files.hpp"
#include "config/plan_file.hpp"
#include "messages/address.hpp"
#include "runtime/http/fetch.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes fetch_timeout{10};

struct service {
  std::string_view name;
  /// Behind the gateway, and without one.
  std::array<std::string_view, 2> bases;
  /// The first shows whether the service is there.
  std::vector<std::string_view> paths;
};

const std::array services{
    service{"SLS", {"/apis/sls/v1/", "/v1/"}, {"dumpstate"}},
    service{"HSM",
            {"/apis/smd/hsm/v2/", "/hsm/v2/"},
            {"State/Components", "Inventory/RedfishEndpoints", "Inventory/EthernetInterfaces",
             "groups", "partitions", "Inventory/Hardware", "Inventory/Hardware/History"}},
    service{"BSS", {"/apis/bss/boot/v1/", "/boot/v1/"}, {"bootparameters"}}};

struct gathered {
  value files = value::array{};
  /// In the form of the hub's report.
  value::array left_out;

  void add(const std::string& name, std::string text) {
    value file = value::object{{"name", name}};
    files.push(std::move(file.set("text", std::move(text))));
  }
  void miss(std::string source, std::string_view what, std::string_view reason) {
    left_out.emplace_back(
        value::object{{"source", std::move(source)}, {"what", what}, {"reason", reason}});
  }
};

result<gathered> from_folder(const std::string& folder) {
  std::error_code fault;
  std::vector<fs::path> paths;
  for (const auto& entry : fs::directory_iterator{folder, fault})
    if (!entry.is_directory(fault) && !entry.path().filename().string().starts_with('.'))
      paths.push_back(entry.path());
  if (paths.empty())
    return fail("{}: {}", folder, fault ? fault.message() : "there is no file in it");
  std::ranges::sort(paths);
  gathered found;
  for (const auto& path : paths) {
    if (!equal_ignoring_case(path.extension().string(), ".json")) {
      found.miss(path, "the file", "its name does not end in .json");
      continue;
    }
    const auto bytes = read_file(path, max_plan_bytes);
    auto text = bytes ? decode_text(*bytes) : bytes;
    if (!text)
      return bytes ? fail("{}:1: {}", path.string(), text.error().message) : pass(text);
    found.add(path, std::move(*text));
  }
  return found;
}

/// Returns whether it was there. A refusal or a fault is an error, lest half a system pass for all.
result<bool> fetch_into(gathered& found, http::fetch_request request, std::string url) {
  request.url = std::move(url);
  auto reply = http::fetch(request);
  if (!reply)
    return pass(reply);
  if (reply->status == 404)
    return false;
  if (reply->status != 200)
    return fail(error_kind::unavailable, "{} answers with status {}{}", request.url, reply->status,
                reply->status == 401 || reply->status == 403
                    ? "; put its token into MUSTER_CSM_TOKEN"
                    : "");
  found.add(request.url, std::move(reply->body));
  return true;
}

result<> fetch_service(gathered& found, const http::fetch_request& request,
                       const std::vector<std::string>& origins, const service& wanted) {
  for (const auto& origin : origins) {
    for (const auto base : wanted.bases) {
      for (const auto path : wanted.paths) {
        const auto url = fmt::format("{}{}{}", origin, base, path);
        const auto is_there = fetch_into(found, request, url);
        if (!is_there)
          return pass(is_there);
        if (!*is_there && path == wanted.paths.front())
          break;
        if (!*is_there)
          found.miss(url, "all of it", "the system has no such route");
        if (path == wanted.paths.back())
          return {};
      }
    }
  }
  found.miss(join(origins, ","), wanted.name, "it does not answer there");
  return {};
}

result<gathered> from_system(const invocation& call) {
  http::fetch_request request{.ca_file = call["ca_file"], .timeout = fetch_timeout};
  const char* token = std::getenv("MUSTER_CSM_TOKEN");
  if (token != nullptr && *token != 0)
    request.headers.push_back(fmt::format("Authorization: Bearer {}", trim(token)));
  const auto list = call["from"];
  std::vector<std::string> origins;
  for (auto url : split(list, ',')) {
    url.remove_suffix(url.ends_with('/') ? 1 : 0);
    url.remove_suffix(url.ends_with("/apis") ? 5 : 0);
    const auto peer = endpoint_of(url);
    if (!peer || !url.starts_with("http"))
      return fail("'{}' is not a URL such as https://api-gw-service-nmn.local", printable(url));
    if (!request.headers.empty() && !url.starts_with("https://") && !is_loopback(peer->host))
      return fail("MUSTER_CSM_TOKEN is not sent over plain HTTP to {}", peer->host);
    origins.emplace_back(url);
  }
  gathered found;
  for (const auto& wanted : services)
    if (const auto fetched = fetch_service(found, request, origins, wanted); !fetched)
      return pass(fetched);
  if (found.files.items().empty())
    return fail(error_kind::unavailable, "none of SLS, HSM and BSS answers at {}", list);
  return found;
}

void print_report(const value& report) {
  std::vector<row> counts;
  for (const auto& [kind, count] : report["imported"].members())
    counts.push_back({kind, cell(count)});
  print_table({"KIND", "ENTRIES"}, counts);
  if (!report["left_out"].items().empty())
    print_line("");
  print_table({"SOURCE", "LEFT OUT", "WHY"},
              rows_of(report["left_out"], {"source", "what", "reason"}));
  print_line(!report["changes"].boolean()  ? "the hub has all of this already"
             : report["applied"].boolean() ? "imported"
                                           : "nothing has been changed yet");
}

outcome import_csm(invocation& call) {
  if (call["from"].empty())
    return fail("--from is required: the URL of a running system, or a folder of its dumps");
  auto found = call["from"].contains("://") ? from_system(call) : from_folder(call["from"]);
  if (!found)
    return pass(found);
  const auto bundle = to_json(value{}.set("files", std::move(found->files)));
  const auto send = [&](bool dry_run) {
    auto parameters = call.pick({"s3"});
    parameters["dry_run"] = dry_run ? "true" : "false";
    auto report = call.hub.call("POST", "/import/csm", parameters, &bundle);
    auto all = found->left_out;
    if (report) {
      std::ranges::copy((*report)["left_out"].items(), std::back_inserter(all));
      report->set("left_out", std::move(all));
    }
    return report;
  };
  if (call.has("dry_run") || !will_ask(call))
    return show(call, send(call.has("dry_run")), print_report);
  const auto preview = send(true);
  if (!preview || !(*preview)["changes"].boolean())
    return show(call, preview, print_report);
  print_report(*preview);
  if (const auto agreed = confirm(call, "Import this?", false); !agreed)
    return pass(agreed);
  return show(call, send(false), [](const value&) { print_line("imported"); });
}

}  // namespace

commands import_commands() {
  return {
      {"import", "Copy the state of another system"},
      {"import csm",
       "Copy plan, components, groups, interfaces, parts and boot parameters from CSM or OpenCHAMI",
       {{"--from SOURCE",
         "A folder of dumps, or URLs with commas; their token is in MUSTER_CSM_TOKEN"},
        {"--ca-file FILE", "The authority that signs the system's certificate"},
        {"--s3 URL", "Takes the place of s3:// in kernels and initrds"},
        dry_run_flag},
       import_csm}};
}

}  // namespace muster::cli
