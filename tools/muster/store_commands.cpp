// muster store, backup and restore.
#include <filesystem>

#include "runtime/process/system.hpp"
#include "tools/muster/backup_folder.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/restore.hpp"

namespace muster::cli {
namespace {

namespace fs = std::filesystem;

outcome status(invocation& call) {
  return show(call, call.hub.get("/store"), [](const value& store) {
    const auto moment = [](const value& one) {
      return fmt::format("{} (seq:{})", cell(one["time"]), cell(one["seq"]));
    };
    print_table({},
                {{"--at reaches back to",
                  moment(store["earliest"]) + (store["pruned"].boolean() ? "" : ", the beginning")},
                 {"last event", moment(store["latest"])},
                 {"epoch", cell(store["epoch"])},
                 {"size", size_text(store["bytes"].integer())},
                 {"free on its disk", size_text(store["free_bytes"].integer())}});
  });
}

outcome verify(invocation& call) {
  const auto found = call.hub.get("/store/verify");
  const auto shown = show(call, found, [](const value& verdict) {
    for (const auto& fault : verdict["faults"].items())
      print_line(fault.text());
    print_line(verdict["whole"].boolean()
                   ? fmt::format("the store is whole: {} and {}, up to seq:{}",
                                 counted(verdict["events"].integer(), "event"),
                                 counted(verdict["versions"].integer(), "record version"),
                                 cell(verdict["seq"]))
                   : "the store is damaged; keep a copy of it, and restore a backup");
  });
  return shown && !(*found)["whole"].boolean() ? found_problems : shown;
}

result<value> fetch(invocation& call, const value& staged, const std::string& folder) {
  const auto time = to_string(storage::wall_clock());
  const auto files = copy_files(
      staged["files"],
      [&](const std::string& path, std::uint64_t offset) {
        return call.hub.get_bytes(
            "/backup/content",
            {{"id", staged["id"].text()}, {"path", path}, {"offset", std::to_string(offset)}});
      },
      folder);
  const auto end = files ? check_data(folder) : pass(files);
  if (!end)
    return pass(end);
  std::int64_t bytes = 0;
  for (const auto& file : files->items()) {
    bytes += file["size"].integer();
    // The history is worth having also without one of these.
    if (const auto& path = file["path"].text();
        path.starts_with("artifacts/") && !path.ends_with(file["sha256"].text()))
      print_notice(fmt::format("WARNING: the hub's {} is damaged, and so is the copy", path));
  }
  value manifest = value::object{{"format", backup_format},
                                 {"time", time},
                                 {"epoch", end->epoch},
                                 {"seq", end->seq},
                                 {"bytes", bytes},
                                 {"key_file", staged["key_file"]},
                                 {"key_fingerprint", staged["key_fingerprint"]}};
  const auto written = write_atomically(fs::path{folder} / care::manifest_name,
                                        to_json(value{manifest}.set("files", *files), true), 0600);
  return written ? result<value>{manifest.set("dir", folder)} : pass(written);
}

outcome backup(invocation& call) {
  const auto folder = call["dir"];
  std::error_code fault;
  if (fs::exists(folder, fault) &&
      (!fs::is_directory(folder, fault) || !fs::is_empty(folder, fault)))
    return fail("{} is not an empty folder; each backup needs one of its own", folder);
  const auto staged = call.hub.call("POST", "/backup", {});
  if (!staged)
    return pass(staged);
  const bool is_new = fs::create_directories(folder, fault);
  if (is_new)
    fs::permissions(folder, fs::perms::owner_all, fault);
  const auto made = fetch(call, *staged, folder);
  std::ignore = call.hub.call("DELETE", "/backup",
                              {{"id", (*staged)["id"].text()}, {"kept", made ? "true" : "false"}});
  if (!made)
    remove_files((*staged)["files"], folder);
  if (!made && is_new)
    fs::remove(folder, fault);
  return show(call, made, [](const value& one) {
    print_line(fmt::format("wrote and verified {}: {}, up to seq:{}", one["dir"].text(),
                           size_text(one["bytes"].integer()), cell(one["seq"])));
    print_line(fmt::format("It does not hold the hub's key, {} (fingerprint {}).",
                           one["key_file"].text(), one["key_fingerprint"].text()));
    print_line("Copy that file once to a safe place, apart from the backups. A restore without it");
    print_line("loses the controllers' passwords, and every agent needs a new identity.");
  });
}

}  // namespace

commands store_commands() {
  return {{"store", "Show the store's size, and how far back --at reaches", {}, status},
          {"store verify", "Read all of the store, and say whether it is whole", {}, verify},
          {"backup",
           "Copy the running hub's store, images and dumps",
           {{"DIR", "A new or empty folder on this machine"}},
           backup},
          {"restore",
           "Make a hub's data directory from a backup",
           {{"DIR", "What muster backup has written"},
            {"--data DIR", "One without a store; the default is MUSTER_DATA or /var/lib/muster"},
            {"--key FILE", "The hub's key, unless it is in its place already"},
            {"--new-key", "Go on without the key"},
            {"--config FILE", "For secrets.key_file; the default is the installed hub's"}},
           restore}};
}

}  // namespace muster::cli
