#include "tools/muster/restore.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "actors/care/rules/findings.hpp"
#include "actors/power/rules/operations.hpp"
#include "actors/remediation/rules/orders.hpp"
#include "config/files.hpp"
#include "messages/restoration.hpp"
#include "runtime/process/system.hpp"
#include "storage/journal.hpp"
#include "storage/replica.hpp"
#include "tools/muster/backup_folder.hpp"
#include "tools/muster/local_settings.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_manifest_bytes = 256 << 20;
constexpr std::size_t max_key_bytes = 4096;
constexpr std::size_t piece_bytes = 8 << 20;
constexpr const char* newer_folder = "artifacts.newer";

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

result<value> read_manifest(const std::string& folder) {
  const auto path = (fs::path{folder} / care::manifest_name).string();
  if (!is_there(path))
    return fail("{} is no backup, or an unfinished one: it has no {}", folder, care::manifest_name);
  const auto text = read_file(path, max_manifest_bytes);
  auto manifest = text ? parse_json(*text) : pass(text);
  if (!manifest)
    return fail("{}: {}", path, manifest.error().message);
  if ((*manifest)["format"] != backup_format)
    return fail("{}: the backup has format {} and this release reads {}; use a newer Muster", path,
                cell((*manifest)["format"]), backup_format);
  return manifest;
}

/// Returns the key that is to be written to `place`, or nothing.
result<std::string> choose_key(const invocation& call, const std::string& place,
                               const value& manifest) {
  const auto check = [&](const std::string& file) -> result<std::string> {
    auto text = read_file(file, max_key_bytes);
    const auto keys = text ? crypto::keyring::open(file) : pass(text);
    if (!keys)
      return pass(keys);
    if (manifest["key_fingerprint"] != care::fingerprint_of(*keys))
      return fail("{} is another key: its fingerprint is {}, and the backup's is {}", file,
                  care::fingerprint_of(*keys), cell(manifest["key_fingerprint"]));
    return text;
  };
  if (call.has("new_key") && call.has("key"))
    return fail("give --key or --new-key, not both");
  if (call.has("new_key"))
    return is_there(place) ? "" : crypto::digest(crypto::random_token()) + "\n";
  if (is_there(place)) {
    const auto own = check(place);
    if (!own)
      return fail("{}\nmove that file away, and name the right one with --key FILE",
                  own.error().message);
    return "";
  }
  if (!call.has("key"))
    return fail(
        "the backup needs its key, which was {}; name it with --key FILE\nif it is lost, "
        "--new-key goes on without the passwords and the agents' identities",
        cell(manifest["key_file"]));
  return check(call["key"]);
}

/// The room has moved on since the backup, so nothing that was under way then may go on by itself.
result<value> stand_still(const std::string& folder, const storage::head& end) {
  const auto now = storage::wall_clock();
  {
    // The time tells it from the epochs that followed the backup, which this store cannot know.
    auto own = storage::replica::open(folder);
    if (const auto raised =
            own ? own->raise_epoch(floor<std::chrono::seconds>(now).time_since_epoch().count())
                : pass(own);
        !raised)
      return pass(raised);
  }
  const auto store = storage::store::open(folder, storage::store::access::write);
  if (!store)
    return pass(store);
  storage::journal writes{**store};
  return writes.update_and_wait<value>("restore", [&](storage::transaction& change) {
    const auto open = storage::ledger_in(change.unchecked()).open;
    const value summary = value::object{
        {"seq", end.seq}, {"epoch", (*store)->epoch()}, {"cancelled_operations", open.size()}};
    change.emit("store.restored", "hub", summary);
    change.lead();
    change.put(restoration_record::key, restoration_record{end.seq});
    for (const auto number : open)
      std::ignore = power::cancel_operation(change, number, "by a restore");
    const auto paused = remediation::pause_queue(change, {.who = "restore"}, true);
    return paused ? result<value>{summary} : paused;
  });
}

/// For root, who restores into the folder of the hub's user.
void hand_over(const fs::path& path, const fs::path& data) {
  struct stat owner{};
  if (::geteuid() != 0 || ::stat(data.c_str(), &owner) != 0)
    return;
  std::ignore = ::lchown(path.c_str(), owner.st_uid, owner.st_gid);
  std::error_code no_folder;
  for (const auto& file : fs::recursive_directory_iterator{path, no_folder})
    std::ignore = ::lchown(file.path().c_str(), owner.st_uid, owner.st_gid);
}

/// The hub would delete the images and dumps that the restored store does not name. Returns how
/// many there are.
result<std::size_t> set_aside(const fs::path& draft, const fs::path& data) {
  try {
    std::vector<fs::path> newer;
    if (is_there(data / "artifacts"))
      for (const auto& file : fs::recursive_directory_iterator{data / "artifacts"})
        if (const auto name = file.path().lexically_relative(data / "artifacts");
            file.is_regular_file() && !is_there(draft / "artifacts" / name))
          newer.push_back(name);
    for (const auto& name : newer) {
      fs::create_directories((data / newer_folder / name).parent_path());
      fs::rename(data / "artifacts" / name, data / newer_folder / name);
    }
    return newer.size();
  } catch (const fs::filesystem_error& cause) {
    return fail(error_kind::unavailable, "cannot restore into {}: {}", data.string(), cause.what());
  }
}

/// The store comes last, so a data directory that has one has the rest.
result<> move_in(const fs::path& draft, const fs::path& data) {
  try {
    hand_over(draft, data);
    // These tell how far the former journal's events were sent, by numbers that will be used again.
    for (const char* positions : {"webhooks", "subscriptions"})
      fs::remove_all(data / positions);
    std::vector<fs::path> files;
    for (const auto& file : fs::recursive_directory_iterator{draft})
      if (const auto name = file.path().lexically_relative(draft); *name.begin() != "store")
        files.push_back(name);
    for (const auto& name : files) {
      if (!fs::is_directory(draft / name))
        fs::rename(draft / name, data / name);
      else if (fs::create_directory(data / name))
        hand_over(data / name, data);
    }
    if (auto synced = sync_folder(data); !synced)
      return synced;
    fs::permissions(draft / "store", fs::perms::owner_all);
    fs::rename(draft / "store", data / "store");
  } catch (const fs::filesystem_error& cause) {
    return fail(error_kind::unavailable, "cannot restore into {}: {}", data.string(), cause.what());
  }
  return sync_folder(data);
}

result<value> unpack(const fs::path& backup, const value& manifest, const fs::path& draft) {
  const auto read = [&](const std::string& path, std::uint64_t offset) -> result<std::string> {
    std::ifstream file{backup / path, std::ios::binary};
    if (!file)
      return fail(error_kind::conflict, "cannot read {}", (backup / path).string());
    std::string piece(piece_bytes, '\0');
    file.seekg(static_cast<std::streamoff>(offset)).read(piece.data(), piece_bytes);
    piece.resize(static_cast<std::size_t>(file.gcount()));
    return piece;
  };
  const auto copied = copy_files(manifest["files"], read, draft);
  const auto end = copied ? check_data(draft) : pass(copied);
  return end ? stand_still(draft, *end) : pass(end);
}

}  // namespace

outcome restore(invocation& call) {
  const auto manifest = read_manifest(call["dir"]);
  const auto config = manifest ? local_settings(call) : pass(manifest);
  if (!config)
    return pass(config);
  const fs::path data = config->data_dir;
  for (const char* name : {"store", "cluster"})
    if (is_there(data / name))
      return fail(error_kind::conflict,
                  "{} is there already; stop the hub and move it away, or choose another --data",
                  (data / name).string());
  const auto key = choose_key(call, key_file_of(*config), *manifest);
  if (!key)
    return pass(key);

  const auto draft = data / ".restoring";
  std::error_code fault;
  if (fs::create_directories(data, fault))
    fs::permissions(data, fs::perms::owner_all, fault);
  const auto alone = care::occupy(data, care::occupant::restore);
  if (!alone)
    return pass(alone);
  fs::remove_all(draft, fault);
  auto summary = unpack(call["dir"], *manifest, draft);
  if (summary && !key->empty()) {
    if (const auto written = write_atomically(key_file_of(*config), *key, 0600); !written)
      summary = pass(written);
    hand_over(key_file_of(*config), data);
  }
  const auto newer = summary ? set_aside(draft, data) : pass(summary);
  if (const auto moved = newer ? move_in(draft, data) : pass(newer); !moved)
    summary = pass(moved);
  fs::remove_all(draft, fault);
  if (summary)
    summary->set("data", data.string()).set("time", (*manifest)["time"]).set("set_aside", *newer);
  return show(call, summary, [](const value& made) {
    print_line(fmt::format("restored {} as of {} (seq:{})", made["data"].text(),
                           made["time"].text(), cell(made["seq"])));
    if (const auto open = made["cancelled_operations"].integer(); open > 0)
      print_line("cancelled " + counted(open, "unfinished power operation"));
    if (const auto count = made["set_aside"].integer(); count > 0)
      print_line(fmt::format("set aside {} of newer images and dumps in {}/{}",
                             counted(count, "file"), made["data"].text(), newer_folder));
    print_line("Repairs are paused. Start musterd, run `muster rescan`, place again the holds and");
    print_line("locks that are newer than the backup, and then run `muster queue resume`.");
    print_line("Until then Slurm gets no node back, and no unknown scratch is removed.");
  });
}

}  // namespace muster::cli
