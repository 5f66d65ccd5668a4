#include "actors/care/backup_stage.hpp"

#include <filesystem>
#include <fstream>

#include "actors/care/rules/findings.hpp"
#include "storage/replica.hpp"

namespace muster::care {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t piece_bytes = 8 << 20;
constexpr std::chrono::minutes abandoned_after{15};
constexpr std::size_t digest_length = 64;

/// Files come and go meanwhile. One that has gone has lost its record first.
void link_artifacts(const fs::path& from, const fs::path& to) {
  for (const char* shelf : {"artifacts/images", "artifacts/dumps"}) {
    fs::create_directories(to / shelf);
    for (const auto& file : fs::directory_iterator{from / shelf}) {
      const auto name = file.path().filename();
      if (name.string().size() != digest_length || fs::is_symlink(to / shelf / name) ||
          fs::exists(to / shelf / name))
        continue;
      std::error_code fault;
      fs::create_hard_link(file, to / shelf / name, fault);
      // It lies on another file system, say, or belongs to another user.
      if (fault && fault != std::errc::no_such_file_or_directory)
        fs::create_symlink(fs::absolute(file), to / shelf / name);
    }
  }
}

}  // namespace

void backup_stage::start() {
  clear();
  const auto locked = [this](result<std::string> (backup_stage::*work)(const api_call&)) {
    return [this, work](const api_call& call, const api_responder& respond) {
      const std::scoped_lock lock{mutex_};
      respond((this->*work)(call));
    };
  };
  hub_.routes.push_back({"POST", "/backup", role::admin, {}, locked(&backup_stage::begin)});
  hub_.routes.push_back({.method = "GET",
                         .path = "/backup/content",
                         .needs = role::admin,
                         .parameters = {"id!", "path!", "offset"},
                         .handle = locked(&backup_stage::read),
                         .content_type = "application/octet-stream"});
  hub_.routes.push_back(
      {"DELETE", "/backup", role::admin, {"id!", "kept?"}, locked(&backup_stage::end)});
}

void backup_stage::expire() {
  if (const std::unique_lock lock{mutex_, std::try_to_lock};
      lock && !id_.empty() && std::chrono::steady_clock::now() > last_used_ + abandoned_after)
    clear();
}

void backup_stage::clear() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  id_.clear();
  files_.clear();
}

result<> backup_stage::gather() const {
  const fs::path data{hub_.config.data_dir};
  try {
    // Before the store, so that no webhook has got further than the journal.
    fs::create_directories(folder_ + "/webhooks");
    std::error_code gone;
    for (const auto& file : fs::directory_iterator{data / "webhooks", gone})
      if (file.path().extension() != ".new")
        fs::copy_file(file, fs::path{folder_} / "webhooks" / file.path().filename(), gone);
    for (const auto& file : fs::directory_iterator{data})
      if (file.path().extension() == ".port")
        fs::copy_file(file, folder_ / file.path().filename());
    // What the store names at its moment was there before that, or is there after it.
    link_artifacts(data, folder_);
    auto made = storage::make_checkpoint(hub_.store, folder_ + "/store");
    link_artifacts(data, folder_);
    return made;
  } catch (const fs::filesystem_error& cause) {
    return fail(error_kind::unavailable, "cannot prepare the backup: {}", cause.what());
  }
}

result<std::string> backup_stage::begin(const api_call& /*call*/) {
  clear();
  if (const auto gathered = gather(); !gathered) {
    clear();
    return pass(gathered);
  }
  value files = value::array{};
  std::error_code fault;
  for (const auto& file : fs::recursive_directory_iterator{folder_, fault})
    if (const auto size = file.file_size(fault); !fault)
      files.push(value::object{
          {"path", *files_.insert(file.path().lexically_relative(folder_)).first}, {"size", size}});
  id_ = crypto::digest(crypto::random_token()).substr(0, 16);
  last_used_ = std::chrono::steady_clock::now();
  return to_json(value::object{{"id", id_},
                               {"key_file", fs::absolute(key_file_of(hub_.config), fault).string()},
                               {"key_fingerprint", fingerprint_of(hub_.keys)},
                               {"files", std::move(files)}});
}

result<> backup_stage::check_id(const api_call& call) {
  if (call["id"] != id_)
    return fail(error_kind::conflict,
                "this backup is over: another one has begun, or the hub has restarted");
  last_used_ = std::chrono::steady_clock::now();
  return {};
}

result<std::string> backup_stage::read(const api_call& call) {
  const auto offset = call.number("offset", 0);
  if (const auto known = offset ? check_id(call) : pass(offset); !known)
    return pass(known);
  if (!files_.contains(call["path"]))
    return fail(error_kind::not_found, "the backup has no file {}", printable(call["path"]));
  std::ifstream file{folder_ + "/" + call["path"], std::ios::binary};
  std::string piece(piece_bytes, '\0');
  file.seekg(static_cast<std::streamoff>(*offset)).read(piece.data(), piece_bytes);
  if (!file.is_open() || file.bad())
    return fail(error_kind::unavailable, "cannot read {}/{}", folder_, call["path"]);
  piece.resize(static_cast<std::size_t>(file.gcount()));
  return piece;
}

result<std::string> backup_stage::end(const api_call& call) {
  if (const auto known = check_id(call); !known)
    return pass(known);
  clear();
  // The backup is good also where a full disk refuses this note.
  if (call.is_true("kept"))
    std::ignore = hub_.journal.update_and_wait<void>(call.who, [](storage::transaction& change) {
      change.put(backup_record::key, backup_record{storage::wall_clock()});
      change.emit("store.backed_up", "hub", {});
      return result<>{};
    });
  return "{}";
}

}  // namespace muster::care
