#include "tools/agent/checks/self_drain.hpp"

#include <algorithm>

#include "messages/text.hpp"
#include "runtime/process/command.hpp"

namespace muster::agent {
namespace {

constexpr std::chrono::seconds patience_with_slurm{10};

result<std::string> ask_slurm(const std::vector<std::string>& words, bool drops_errors) {
  const auto ended =
      run_command(words, {.timeout = patience_with_slurm, .drops_errors = drops_errors});
  if (!ended)
    return pass(ended);
  if (ended->status != 0)
    return fail(error_kind::unavailable, "{} {} {}", words[0],
                ended->timed_out ? "has timed out" : "has failed", trim(ended->output));
  return ended->output;
}

}  // namespace

result<> tell_slurm(const std::string& node, const std::string& failure) {
  const auto listed = ask_slurm({"sinfo", "-h", "-a", "-n", node, "-o", "%t %E"}, true);
  if (!listed)
    return pass(listed);
  const auto line = trim(split(*listed, '\n')[0]);
  auto state = line.substr(0, line.find(' '));
  const auto reason = trim(line.substr(state.size()));
  if (state.empty() || state == "n/a")
    return fail(error_kind::not_found, "Slurm has no node {}", node);
  state.remove_suffix(state.ends_with('*') || state.ends_with('+') ? 1 : 0);
  const auto is_among = [&](std::string_view states) {
    return std::ranges::count(split(states, ' '), state) > 0;
  };
  const bool is_ours = reason.starts_with("NHC:");
  const bool is_held = is_among("drain drng fail failg maint");
  const bool is_serving =
      is_among("idle alloc mix comp resv plnd") && (reason == "none" || reason.empty());
  std::vector<std::string> change{"scontrol", "update", "NodeName=" + node};
  if (failure.empty() && is_ours && (is_held || state == "down"))
    change.emplace_back("State=RESUME");
  else if (!failure.empty() && (is_serving || (is_held && is_ours)) && reason != "NHC: " + failure)
    change.insert(change.end(), {"State=DRAIN", "Reason=NHC: " + failure});
  else
    return {};
  const auto changed = ask_slurm(change, false);
  return changed ? result<>{} : pass(changed);
}

}  // namespace muster::agent
