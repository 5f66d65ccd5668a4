// What the store shows of a set-up that is unfinished or stuck.
#include <algorithm>
#include <filesystem>

#include "actors/care/rules/findings.hpp"
#include "messages/hardware.hpp"
#include "messages/health.hpp"
#include "messages/nodeset.hpp"
#include "messages/repairs.hpp"
#include "messages/restoration.hpp"
#include "storage/plan_index.hpp"

namespace muster::care {
namespace {

using enum severity;

constexpr std::chrono::days backup_is_old{7};
constexpr std::size_t longest_set = 200;

struct controller_trouble {
  reach status;
  severity weight;
  std::string_view problem;
  std::string_view mend;
};

constexpr controller_trouble controller_troubles[] = {
    {reach::refused, fault, "the login is refused", "`muster credentials set` gives the right one"},
    {reach::untrusted, fault, "the certificate has changed",
     "if the hardware was replaced, `muster credentials trust` accepts it"},
    {reach::unreachable, warning, "there is no answer",
     "check power and cable; `muster discovery` gives the reasons"},
    {reach::faulty, warning, "the answers make no sense",
     "`muster discovery` gives the reasons; a reset of the controller often helps"}};

std::string at_places(const std::vector<std::string>& names) {
  auto set = fold(names);
  if (set.size() > longest_set)
    set = fmt::format("{}... ({} in all)", set.substr(0, longest_set), names.size());
  return set;
}

void examine_logins(findings& found, const storage::snapshot& view, const sealer& secrets,
                    bool has_controllers) {
  std::size_t logins = 0;
  std::size_t unreadable = 0;
  view.each<credential_record>([&](auto, const credential_record& login) {
    ++logins;
    unreadable += secrets.open(login.sealed_password) ? 0 : 1;
  });
  if (logins == 0 && has_controllers)
    found.push_back({fault, "credentials", "there is no login for the controllers",
                     "`muster credentials set --user NAME`"});
  if (unreadable > 0)
    found.push_back({fault, "credentials",
                     fmt::format("the hub's key does not open {}", counted(unreadable, "password")),
                     "put back the key file that belongs to this store, or set them again"});
}

void examine_controllers(findings& found, const storage::snapshot& view,
                         const storage::plan_index& plan) {
  std::map<reach, std::vector<std::string>> by_status;
  view.each<controller_record>([&](std::string_view xname, const controller_record& one) {
    if (one.status != reach::reachable && plan.at(xname) != nullptr)
      by_status[one.status].emplace_back(xname);
  });
  for (const auto& [status, weight, problem, mend] : controller_troubles)
    if (by_status.contains(status))
      found.push_back({weight, "controllers",
                       fmt::format("{} at {}", problem, at_places(by_status[status])),
                       std::string{mend}});
}

void examine_agents(findings& found, const storage::snapshot& view,
                    const storage::plan_index& plan) {
  std::vector<std::string> silent;
  view.each<agent_record>([&](std::string_view node, const agent_record& agent) {
    if (agent.presence == state::standby &&
        view.get<node_record>(node).value_or(node_record{}).power != state::off)
      silent.push_back(plan.label_of(node));
  });
  if (!silent.empty())
    found.push_back({warning, "agents", "the agent is silent on " + at_places(silent),
                     "`muster why NODE` tells what is known"});
}

void examine_guards(findings& found, const storage::snapshot& view) {
  if (view.get<restoration_record>(restoration_record::key))
    found.push_back({warning, "restore", "Slurm gets no node back, and unknown scratch stays",
                     "place the holds that are newer than the backup, then `muster queue resume`"});
  if (const auto pause = view.get<pause_record>(pause_record::key))
    found.push_back({warning, "queue", fmt::format("repairs are paused, by {}", pause->by),
                     "`muster queue resume`"});
  if (const auto breaker = view.get<breaker_record>(breaker_record::key);
      breaker && !breaker->tripped.empty())
    found.push_back({fault, "queue", "the breaker has tripped: " + breaker->tripped,
                     "find the common cause, then `muster queue reset`"});
}

}  // namespace

result<> check_key_is_there(const storage::snapshot& view, const std::string& file) {
  std::error_code fault;
  if (std::filesystem::exists(file, fault))
    return {};
  bool is_needed = false;
  view.each<credential_record>([&](auto, const auto&) { is_needed = true; });
  view.each<identity_record>([&](auto, const auto&) { is_needed = true; });
  if (!is_needed)
    return {};
  return fail(
      "the store's passwords and agents need the key {0}, which is missing; put it back\n"
      "if it is lost, `(umask 077; openssl rand -hex 32 >{0})` makes a new one, and they must be "
      "set up again",
      file);
}

findings examine_store(const storage::snapshot& view, const sealer& secrets, timestamp now) {
  findings found;
  const auto plan = view.plan();
  const auto& places = plan->content().locations;
  if (places.empty())
    return {{warning, "plan", "there is none yet", "`muster plan import FILE`"}};
  examine_logins(found, view, secrets, std::ranges::any_of(places, [](auto& one) {
                   return storage::is_controller(one);
                 }));
  examine_controllers(found, view, *plan);
  examine_agents(found, view, *plan);
  examine_guards(found, view);
  if (const auto last = view.get<backup_record>(backup_record::key);
      !last || last->time < now - backup_is_old)
    found.push_back({warning, "backup",
                     last ? "the last one is of " + to_string(last->time).substr(0, 10)
                          : "this hub has made none",
                     "`muster backup DIR`, every day"});
  return found;
}

}  // namespace muster::care
