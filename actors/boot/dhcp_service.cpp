#include "actors/boot/dhcp_service.hpp"

#include <algorithm>

#include "actors/boot/dhcp_setup.hpp"
#include "actors/support/pause.hpp"
#include "config/files.hpp"
#include "runtime/process/system.hpp"
#include "storage/queries/views.hpp"

namespace muster::boot {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr auto interval = 100ms;
constexpr auto pause_after_failure = 2s;
/// While changes keep coming, writing takes no more than a fifth of the time.
constexpr int rest_factor = 4;

/// Returns whether it had to be written.
result<bool> bring_up_to_date(const std::string& path, const std::string& content) {
  if (read_file(path, content.size()) == content)
    return false;
  const auto written = write_atomically(path, content, 0644);
  return written ? result<bool>{true} : pass(written);
}

value lease_rows(const lease_table& leases, const mac_index& macs) {
  value rows = value::array{};
  for (const auto& [mac, ip] : list_of(leases)) {
    const auto expires = leases.at(ip).expires;
    const auto* owner = macs.owner_of(mac);
    rows.push(value::object{{"ip", ip},
                            {"mac", mac},
                            {"expires", expires == timestamp::max() ? value{} : to_string(expires)},
                            {"xname", owner != nullptr ? owner->xname : value{}},
                            {"name", owner != nullptr ? storage::or_null(owner->name) : value{}}});
  }
  return rows;
}

}  // namespace

result<> dhcp_service::start(const endpoint& boot_service) {
  auto setup = prepare_dhcp(hub_.config, boot_service);
  if (!setup)
    return pass(setup);
  setup_ = std::move(*setup);
  if (!setup_.dhcp.lease_file.empty())
    leases_.start(setup_.dhcp.lease_file, hub_.send_leases);
  if (setup_.dhcp.mode != dhcp_mode::off) {
    report_.process.state = dnsmasq_state::starting;
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
  }
  hub_.routes.push_back(
      {"GET", "/dhcp", role::viewer, {}, [this](const api_call&, api_responder respond) {
         known_.when_current([this, respond = std::move(respond)](const catalog::contents& known) {
           respond(to_json(describe(known)));
         });
       }});
  return {};
}

void dhcp_service::run(const std::stop_token& stop) {
  const auto process = dnsmasq::make(setup_);
  std::uint64_t changes_written = 0;
  result<> written;
  instant due;
  while (pause(stop, interval)) {
    const auto changes = known_.address_changes();
    if (const auto began = clock::now(); changes != changes_written && began >= due) {
      written = write_files(*process);
      changes_written = written ? changes : changes_written;
      due = clock::now() + (written ? (clock::now() - began) * rest_factor : pause_after_failure);
    }
    report latest{.process = {dnsmasq_state::starting}};
    if (changes_written != 0) {
      if (written)
        free_planned_addresses(*process);
      latest = {process->look(), files_.reserved.size(), files_.doubts};
    }
    if (!written) {
      latest.process.state = dnsmasq_state::outdated;
      latest.process.problem = written.error().message;
    }
    publish(std::move(latest));
  }
}

result<> dhcp_service::write_files(dnsmasq& process) {
  std::vector<ipv4_span> subnets;
  known_.read([&](const catalog::contents& known) {
    subnets = subnets_of(known.macs.plan().content());
    files_ = host_files_of(known.macs, subnets, pools_of(setup_.dhcp));
  });
  checked_ = nullptr;
  std::ranges::move(doubts_about(setup_, subnets), std::back_inserter(files_.doubts));
  for (const auto& [path, content] : {std::pair{setup_.hosts_file(), &files_.hosts},
                                      std::pair{setup_.dhcp_hosts_file(), &files_.dhcp_hosts}}) {
    const auto changed = bring_up_to_date(path, *content);
    if (!changed)
      return pass(changed);
    if (*changed)
      process.read_hosts_again();
  }
  const auto changed = bring_up_to_date(setup_.config_file(), config_text(setup_, subnets));
  if (!changed)
    return pass(changed);
  if (*changed)
    process.interrupt();
  return {};
}

/// dnsmasq gives no address to its planned owner while another MAC has a lease on it.
void dhcp_service::free_planned_addresses(dnsmasq& process) {
  const auto leases = leases_.leases();
  if (std::exchange(checked_, leases) == leases)
    return;
  const auto handled = std::exchange(in_the_way_, leases_in_the_way(files_, *leases));
  if (std::ranges::includes(handled, in_the_way_) || !process.interrupt())
    return;
  const auto& path = setup_.dhcp.lease_file;
  const auto text = read_file(path, max_lease_file_bytes);
  const auto freed =
      text ? write_atomically(path, without_leases(*text, in_the_way_), 0644) : pass(text);
  if (freed)
    log::info("ended {} on addresses that are planned for other hardware, such as {}",
              counted(in_the_way_.size(), "lease"), in_the_way_[0].ip);
  else
    log::warn("leases of replaced hardware stay until they expire: {}", freed.error().message);
}

void dhcp_service::publish(report latest) {
  if (!in_the_way_.empty())
    latest.doubts.push_back(fmt::format("other hardware has a lease on {}, such as {} on {}",
                                        counted(in_the_way_.size(), "planned IP"),
                                        in_the_way_[0].mac, in_the_way_[0].ip));
  for (const auto& doubt : latest.doubts)
    if (std::ranges::count(report_.doubts, doubt) == 0)
      log::warn("DHCP: {}", doubt);
  // The hub's own dnsmasq logs each of its failures.
  const bool is_logged =
      setup_.dhcp.mode == dhcp_mode::managed && latest.process.state == dnsmasq_state::failed;
  if (const auto& problem = latest.process.problem;
      !is_logged && !problem.empty() && problem != report_.process.problem)
    log::warn("DHCP: {}", problem);
  const std::scoped_lock lock{report_mutex_};
  report_ = std::move(latest);
}

value dhcp_service::describe(const catalog::contents& known) const {
  std::unique_lock lock{report_mutex_};
  auto [process, hosts, doubts] = report_;
  lock.unlock();
  const bool is_on = setup_.dhcp.mode != dhcp_mode::off;
  if (is_on)
    std::ranges::move(missing_on_host(setup_), std::back_inserter(doubts));
  for (const auto& name : known.discovery.unknown_names)
    doubts.push_back(fmt::format("[boot] discovery_networks names {}, which the plan lacks", name));
  value described = value::object{
      {"mode", name_of(setup_.dhcp.mode)},
      {"state", name_of(process.state)},
      {"pid", process.pid == 0 ? value{} : value{process.pid}},
      {"problem", storage::or_null(process.problem.empty() ? leases_.problem() : process.problem)},
      {"failures", process.failures},
      {"warnings", doubts},
      {"hosts", hosts},
      {"config_file", is_on ? setup_.config_file() : value{}},
      {"lease_file", storage::or_null(setup_.dhcp.lease_file)}};
  return std::move(described.set("leases", lease_rows(*leases_.leases(), known.macs)));
}

}  // namespace muster::boot
