// A standby: it copies the hub's store, commit by commit, and watches for its turn.
//
// Invariant: it says that it has an event only once that, and every image that the events so far
// name, is on its disk.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "actors/cluster/files.hpp"
#include "actors/cluster/roles.hpp"
#include "actors/support/pause.hpp"
#include "config/files.hpp"
#include "messages/boot.hpp"
#include "runtime/crypto/keyring.hpp"
#include "runtime/process/log.hpp"
#include "runtime/process/system.hpp"
#include "storage/keys.hpp"
#include "storage/replica.hpp"

namespace muster::cluster {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto look_interval = 150ms;
constexpr auto retry_pause = 1s;
constexpr auto small_files_interval = 5s;

class standby {
 public:
  standby(const settings& config, membership self, member_addresses addresses)
      : config_{config}, addresses_{std::move(addresses)}, self_{std::move(self)} {}

  result<> run(const std::stop_token& stop) {
    if (auto opened = has_store() ? open_store() : result<>{}; !opened)
      return opened;
    const std::jthread watching{std::bind_front(&standby::watch, this)};
    while (!stop.stop_requested()) {
      auto self = own();
      const auto line = await_hub(config_, self, store_ ? store_->end().epoch : 0, stop);
      if (!line)
        return stop.stop_requested() ? result<>{} : pass(line);
      change_own([&](membership& kept) { kept = self; });
      is_following_ = true;
      const auto ended = follow(**line, stop);
      is_following_ = false;
      if (ended.kind == error_kind::forbidden)
        return std::unexpected{ended};
      if (!stop.stop_requested())
        log::warn("{}", ended.message);
      if (!(*line)->fault())
        pause(stop, retry_pause);
    }
    return {};
  }

 private:
  membership own() const {
    const std::scoped_lock lock{mutex_};
    return self_;
  }

  void change_own(const auto& edit) {
    const std::scoped_lock lock{mutex_};
    edit(self_);
  }

  bool has_store() const {
    std::error_code ignored;
    return fs::exists(config_.data_dir + "/store/FORMAT", ignored);
  }

  result<> open_store() {
    auto opened = storage::replica::open(config_.data_dir);
    if (!opened)
      return pass(opened);
    store_.emplace(std::move(*opened));
    return {};
  }

  error follow(hub_line& line, const std::stop_token& stop) {
    line.begin({.beat = [this] { return member_beat{.addresses = addresses_}; }});
    const std::jthread listening{[&](const std::stop_token& done) { take_grants(line, done); }};
    auto going = write_atomically(key_file_of(config_), line.welcomed().secret_key, 0600);
    bool lacks_images = true;
    for (instant small_files_due; going;) {
      if (std::exchange(lacks_images, false))
        going = mirror(line, images_folder, config_.data_dir + "/" + images_folder, true, stop);
      if (const auto now = std::chrono::steady_clock::now(); going && now >= small_files_due) {
        small_files_due = now + small_files_interval;
        for (const std::string folder : small_folders)
          std::ignore = mirror(line, folder, config_.data_dir + "/" + folder, false, stop);
      }
      if (going)
        going = take_commits(line, lacks_images, stop);
    }
    return going.error();
  }

  result<> take_commits(hub_line& line, bool& lacks_images, const std::stop_token& stop) {
    const auto last = store_ ? store_->last_event() : "";
    const auto got =
        last
            ? line.ask({.seq = store_ ? store_->end().seq : 0, .mark = crypto::digest(*last)}, stop)
            : pass(last);
    if (!got)
      return pass(got);
    const auto names_an_image = [](const std::string& batch) {
      return batch.contains(storage::keys::records(image_record::table, ""));
    };
    lacks_images = got->needs_checkpoint || std::ranges::any_of(got->batches, names_an_image);
    return got->needs_checkpoint ? take_checkpoint(line, stop) : store_->apply(got->batches);
  }

  /// The old store is set aside only once the new one is whole.
  result<> take_checkpoint(hub_line& line, const std::stop_token& stop) {
    const auto store = config_.data_dir + "/store";
    const auto made = line.ask({.what = question_kind::checkpoint}, stop);
    std::error_code fault;
    fs::remove_all(store + ".new", fault);
    if (auto copied = made ? mirror(line, made->path, store + ".new", true, stop) : pass(made);
        !copied)
      return copied;
    fs::permissions(store + ".new", fs::perms::owner_all, fault);
    if (store_) {
      log::warn("the store does not go on as the hub's does, and is set aside as {}.dropped",
                store);
      store_.reset();
      fs::remove_all(store + ".dropped", fault);
      fs::rename(store, store + ".dropped", fault);
    }
    fs::remove_all(store, fault);
    fs::rename(store + ".new", store, fault);
    ::sync();
    return fault ? fail(error_kind::unavailable, "{}: {}", store, fault.message()) : open_store();
  }

  void take_grants(hub_line& line, const std::stop_token& stop) {
    value written;
    while (const auto granted = line.next_grant(stop)) {
      was_in_step_ = granted->in_step;
      change_own([&](membership& self) { learn_hubs(config_, self, *granted); });
      const value info = value::object{{"url", granted->hubs.at(0).api},
                                       {"pin", granted->hubs.at(0).api_pin},
                                       {"token", line.welcomed().token},
                                       {"hubs", describe_hubs(granted->hubs)},
                                       {"role", "standby"},
                                       {"pid", ::getpid()}};
      // Whoever waits for the file may then stop the hub.
      if ((granted->in_step || !written.is_null()) && std::exchange(written, info) != info)
        std::ignore = write_client_file(config_, info);
    }
  }

  void watch(const std::stop_token& stop) {
    notify_service_manager("READY=1");
    for (std::string reported; pause(stop, look_interval);) {
      const auto self = own();
      const auto seen = self.lease.etcd.empty() ? seat{} : leadership{config_, self}.look();
      if (seen && seen->holder.empty() && seen->is_heir(self) && has_store())
        restart("the hub's lease has run out, and this standby is in step");
      const auto trouble = !seen ? seen.error().message
                           : !self.lease.etcd.empty() && seen->holder.empty()
                               ? "there is no hub, and this standby is not in step"
                               : "";
      if (std::exchange(reported, trouble).empty() && !trouble.empty())
        log::warn("{}", trouble);
      answer_promotion(seen);
    }
  }

  /// `muster cluster promote` leaves its request as a file, which takes the right to this
  /// directory.
  void answer_promotion(const result<seat>& seen) {
    const auto file = cluster_folder(config_) + "/promote";
    const auto request = read_file(file, 64);
    if (!request)
      return;
    ::unlink(file.c_str());
    auto self = own();
    const bool is_in_step =
        self.lease.etcd.empty() ? was_in_step_.load() : seen && seen->is_heir(self);
    const std::string refusal = !seen ? seen.error().message
                                : is_following_ || !seen->holder.empty()
                                    ? "the hub is still running"
                                : !has_store() ? "this standby has no copy of the store yet"
                                : !is_in_step && trim(*request) != "force"
                                    ? "this standby is not known to be in step; --force "
                                      "gives up the changes that it may lack"
                                    : "";
    self.takes_over = true;
    const auto saved = refusal.empty() ? save(config_, self) : fail("{}", refusal);
    std::ignore = write_atomically(file + ".answer", saved ? "" : saved.error().message, 0600);
    if (saved)
      restart("an operator has promoted this standby");
  }

  const settings& config_;
  member_addresses addresses_;
  std::optional<storage::replica> store_;
  mutable std::mutex mutex_;
  membership self_;
  std::atomic<bool> is_following_ = false;
  std::atomic<bool> was_in_step_ = false;
};

}  // namespace

result<> run_standby(const settings& config, membership self, const std::stop_token& stop) {
  const auto addresses = reserve_hub_addresses(config);
  if (!addresses)
    return pass(addresses);
  // One that was left behind must not promote it now.
  ::unlink((cluster_folder(config) + "/promote").c_str());
  return standby{config, std::move(self), *addresses}.run(stop);
}

}  // namespace muster::cluster
