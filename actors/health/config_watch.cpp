#include "actors/health/config_watch.hpp"

#include "actors/support/pause.hpp"
#include "config/checks/check_files.hpp"
#include "messages/event.hpp"

namespace muster::health {
namespace {

result<std::vector<check_file>> read_all(const std::vector<std::string>& paths) {
  std::vector<check_file> files;
  if (paths.empty())
    files.push_back(default_check_file());
  for (const auto& path : paths) {
    auto file = load_check_file(path);
    if (!file)
      return pass(file);
    files.push_back(std::move(*file));
  }
  return files;
}

}  // namespace

result<> config_watch::start() {
  const auto known = storage::guarded([&]() -> result<checks_record> {
    return hub_.store.latest().get<checks_record>(checks_record::key).value_or(checks_record{});
  });
  if (!known)
    return pass(known);
  stored_ = *known;
  auto fresh = refresh();
  const bool has_site_files =
      !stored_.files.empty() && stored_.files[0].name != default_check_file().name;
  if (!fresh && !has_site_files)
    return fresh;
  if (auto in_force = put_in_force(stored_); !in_force)
    return in_force;
  if (!hub_.config.health.checks.empty())
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      while (pause(stop, interval))
        std::ignore = refresh();
    }};
  return {};
}

result<> config_watch::refresh() {
  const std::scoped_lock lock{mutex_};
  auto files = read_all(hub_.config.health.checks);
  auto wanted = stored_;
  wanted.refusal.clear();
  if (!files) {
    wanted.refusal = files.error().message;
  } else if (*files != stored_.files) {
    if (const auto policy = read_policy(*files))
      wanted = {stored_.revision + 1, std::move(*files)};
    else
      wanted.refusal = policy.error().message;
  }
  if (wanted != stored_)
    if (auto kept = store(wanted); !kept)
      return kept;
  return wanted.refusal.empty() ? result<>{} : fail("{}", wanted.refusal);
}

result<> config_watch::store(const checks_record& wanted) {
  std::vector<std::string> names;
  names.reserve(wanted.files.size());
  for (const auto& file : wanted.files)
    names.push_back(file.name);
  auto kept = hub_.journal.update_and_wait<void>(std::string{by_the_hub}, [&](auto& change) {
    change.put(checks_record::key, wanted);
    value data = value::object{{"revision", wanted.revision}, {"files", names}};
    if (!wanted.refusal.empty())
      data.set("reason", wanted.refusal);
    change.emit(wanted.refusal.empty() ? "checks.loaded" : "checks.refused", "s0", data);
    return result<>{};
  });
  if (!kept)
    return kept;
  if (!wanted.refusal.empty() && !wanted.files.empty())
    log::warn("the earlier checks stay in force: {}", wanted.refusal);
  const bool is_new = std::exchange(stored_, wanted).revision != wanted.revision;
  return is_new ? put_in_force(wanted) : result<>{};
}

result<> config_watch::put_in_force(const checks_record& record) {
  const auto policy = read_policy(record.files);
  if (!policy)
    return pass(policy);
  changed_({record.revision, record.files, *policy});
  return {};
}

}  // namespace muster::health
