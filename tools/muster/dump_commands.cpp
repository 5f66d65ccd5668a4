// muster dumps.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "runtime/artifacts/sha256.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

void print_dumps(const value& dumps) {
  auto rows = rows_of(dumps, {"id", "node", "size", "time", "job"});
  for (std::size_t index = 0; index < rows.size(); ++index)
    rows[index][2] = size_text(dumps.items()[index]["size"].integer());
  print_table({"ID", "NODE", "SIZE", "TIME", "JOB"}, rows);
}

outcome list(invocation& call) {
  return show(call, call.hub.get("/dumps", call.pick({"set", "at"})), [](const value& dumps) {
    print_dumps(dumps);
    if (dumps.items().empty())
      print_notice("there is no dump");
  });
}

result<> download(invocation& call, const value& dump, std::FILE* file) {
  artifacts::sha256 sum;
  for (std::int64_t offset = 0; offset < dump["size"].integer();) {
    const auto piece = call.hub.get_bytes(
        "/dumps/content", {{"id", cell(dump["id"])}, {"offset", std::to_string(offset)}});
    if (!piece || piece->empty())
      return piece ? fail(error_kind::unavailable, "the dump ends early") : pass(piece);
    if (std::fwrite(piece->data(), 1, piece->size(), file) != piece->size() ||
        std::fflush(file) != 0)
      return fail(error_kind::unavailable, "cannot write the dump: {}", std::strerror(errno));
    sum.add(*piece);
    offset += std::ssize(*piece);
  }
  return dump["sha256"] == sum.finish()
             ? result<>{}
             : fail(error_kind::conflict, "the dump is damaged: its SHA-256 has changed");
}

outcome get(invocation& call) {
  const bool is_id = parse_unsigned(call["id"]).has_value();
  const auto dumps = call.hub.get("/dumps", is_id ? text_map{} : text_map{{"set", call["id"]}});
  if (!dumps)
    return pass(dumps);
  const auto dump = std::ranges::find_if(
      dumps->items(), [&](auto& one) { return !is_id || cell(one["id"]) == call["id"]; });
  if (dump == dumps->items().end())
    return fail(error_kind::not_found, "there is no dump {}{}", is_id ? "" : "of ", call["id"]);
  const auto path = call.has("out")
                        ? call["out"]
                        : fmt::format("{}-{}.dump", cell((*dump)["xname"]), cell((*dump)["id"]));
  if (path == "-") {
    const auto sent = download(call, *dump, stdout);
    return sent ? outcome{done} : pass(sent);
  }
  // A core holds whatever was in the node's memory.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{
      ::fdopen(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "wb"),
      std::fclose};
  if (!file)
    return fail(
        "cannot make {}: {}", path,
        ::access(path.c_str(), F_OK) == 0 ? "it exists" : "its folder is missing or closed");
  if (const auto kept = download(call, *dump, file.get()); !kept) {
    ::unlink(path.c_str());
    return pass(kept);
  }
  return show(call, value{*dump}.set("file", path),
              [&](const value&) { print_line("wrote " + path); });
}

outcome remove(invocation& call) {
  const auto print = [](const value& dumps) {
    print_table({"REMOVED", "NODE", "BYTES"}, rows_of(dumps, {"id", "node", "size"}));
  };
  text_map parameters{{"id", join(call.words, ",")}, {"dry_run", "true"}};
  const auto dumps = call.hub.call("DELETE", "/dumps", parameters);
  if (!dumps || call.has("dry_run"))
    return show(call, dumps, print);
  if (const auto agreed = confirm(
          call, fmt::format("Remove {} for good?", counted(dumps->items().size(), "dump")), true);
      !agreed)
    return pass(agreed);
  parameters.erase("dry_run");
  return show(call, call.hub.call("DELETE", "/dumps", parameters), print);
}

}  // namespace

commands dump_commands() {
  return {{"dumps", "Hold the cores of halted nodes"},
          {"dumps list", "List the dumps, the newest first", {any_set, at_option}, list},
          {"dumps get",
           "Copy a dump from the hub",
           {{"ID", "Its number, or a node for its latest"},
            {"--out FILE", "The default is XNAME-ID.dump; - for standard output"}},
           get},
          {"dumps remove",
           "Remove dumps",
           {{"ID...", "Their numbers, or ranges such as [1-4]"}, dry_run_flag},
           remove}};
}

}  // namespace muster::cli
