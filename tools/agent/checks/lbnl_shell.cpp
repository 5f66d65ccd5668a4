#include "tools/agent/checks/lbnl_shell.hpp"

#include <algorithm>
#include <array>

namespace muster::agent {
namespace {

constexpr auto system_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// Those that are programs too, and as such could not do their work.
constexpr std::array<std::string_view, 8> commands_of_bash{"cd",    "printf", "read",  "time",
                                                           "umask", "ulimit", "alias", "command"};

shell_variables first_variables(const std::string& hostname) {
  shell_variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text{*entry};
    if (const auto length = name_length(text); text.substr(length).starts_with('='))
      variables[std::string{text.substr(0, length)}] = {std::string{text.substr(length + 1)}, true};
  }
  // Slurm starts its HealthCheckProgram with no PATH.
  const auto path = text_of(variables, "PATH");
  variables["PATH"] = {path.empty() ? system_path : path + ":" + system_path, true};
  variables["HOSTNAME"] = {hostname, true};
  variables["HOSTNAME_S"] = {hostname.substr(0, hostname.find('.')), true};
  variables["TIMEOUT"] = {std::to_string(check_terms{}.timeout.count())};
  for (const auto& [name, text] : {std::pair{"MARK_OFFLINE", "1"},
                                   {"NHC_RM", "slurm"},
                                   {"NAME", "nhc"},
                                   {"CONFDIR", "/etc/nhc"},
                                   {"DEBUG", "0"},
                                   {"VERBOSE", "0"}})
    variables.try_emplace(name, text);
  return variables;
}

shell_variables hardware_of(host_view& view) {
  shell_variables variables;
  const auto set = [&](const char* name, const std::function<double()>& number) {
    try {
      variables[name] = {fmt::format("{:.0f}", number())};
    } catch (const inconclusive&) {
      variables.erase(name);  // Unknown is not 0.
    }
  };
  set("HW_SOCKETS", [&] { return view.cpus().sockets; });
  set("HW_CORES", [&] { return view.cpus().cores; });
  set("HW_THREADS", [&] { return view.cpus().threads; });
  set("HW_RAM_TOTAL", [&] { return view.memory_kb("MemTotal"); });
  set("HW_RAM_FREE", [&] { return view.free_memory_kb(); });
  set("HW_SWAP_TOTAL", [&] { return view.memory_kb("SwapTotal"); });
  set("HW_SWAP_FREE", [&] { return view.memory_kb("SwapFree"); });
  return variables;
}

void overlay(shell_variables& variables, const shell_variables& changed) {
  for (const auto& [name, variable] : changed)
    variables[name] = variable;
}

std::string scripts_folder(const shell_variables& variables) {
  const auto given = text_of(variables, "INCDIR");
  return given.empty() ? text_of(variables, "CONFDIR") + "/scripts" : given;
}

}  // namespace

lbnl_shell::lbnl_shell(std::shared_ptr<host_view> view,
                       const std::optional<shell_variables>& own_variables)
    : view_{std::move(view)}, own_variables_{own_variables} {
  state_.initial = state_.variables =
      std::make_shared<shell_variables>(first_variables(view_->node->name));
  state_.scripts = std::make_shared<site_scripts>();
}

template <class Work>
auto lbnl_shell::ask(std::string key, moment deadline, Work work)
    -> std::optional<decltype(work())> {
  const auto answer = std::make_shared<std::optional<decltype(work())>>();
  auto& helpers = *view_->node->helpers;
  const auto asked = helpers.start(std::move(key), deadline, [answer, work = std::move(work)] {
    *answer = work();
    return finding{};
  });
  return helpers.wait(asked).is_done ? std::move(*answer) : std::nullopt;
}

void lbnl_shell::load_site(moment deadline) {
  auto loaded = ask(
      "the site's settings", deadline,
      [view = view_, first = state_, own = own_variables_, deadline] {
        auto state = first;
        auto variables = *state.variables;
        for (const auto* name : {"/etc/sysconfig/nhc", "/etc/default/nhc"}) {
          if (add_settings(view->path(name), variables))
            continue;
          state.variables = std::make_shared<shell_variables>(std::move(variables));
          run_in_bash(view, {name, "set +f; . " + shell_quoted(view->path(name)), true, deadline},
                      state);
          variables = *state.variables;
        }
        state.first_functions = std::exchange(state.functions, {});
        if (own)
          overlay(variables, *own);
        const auto folder = scripts_folder(variables);
        variables["INCDIR"].text = folder;
        state.scripts = std::make_shared<site_scripts>(find_scripts(view->path(folder)));
        state.initial = state.variables = std::make_shared<shell_variables>(std::move(variables));
        return state;
      });
  if (loaded)
    state_ = std::move(*loaded);
}

void lbnl_shell::assign(const shell_variables& changed) {
  auto variables = *state_.variables;
  overlay(variables, changed);
  state_.variables = std::make_shared<shell_variables>(std::move(variables));
}

result<check_terms> lbnl_shell::terms() const {
  if (!own_variables_ || text_of(*state_.variables, "MARK_OFFLINE") != "0")
    return terms_in(*state_.variables);
  auto variables = *state_.variables;
  variables.erase("MARK_OFFLINE");
  return terms_in(variables);
}

finding lbnl_shell::matches_host(const std::string& target, moment deadline) {
  if (target == "*")
    return {};
  const auto test = [view = view_, variables = state_.variables, target, deadline] {
    return probe{view, *variables, deadline}.pattern(target)(view->node->name) ? finding{}
                                                                               : not_applicable();
  };
  const auto delimiter = state_.variables->lower_bound("NHC_MCHECK_DELIM");
  if (delimiter == state_.variables->end() || !delimiter->first.starts_with("NHC_MCHECK_DELIM"))
    return test();
  auto& helpers = *view_->node->helpers;
  return helpers.wait(helpers.start("the target " + target, deadline, test)).found;
}

void lbnl_shell::add_hardware(moment deadline) {
  if (std::exchange(knows_hardware_, true))
    return;
  auto found = ask("the hardware", deadline, [view = view_] {
                 return hardware_of(*view);
               }).value_or(shell_variables{});
  // What a line has set stands. LBNL's script only clears them.
  std::erase_if(found, [&](const auto& one) {
    return parse_unsigned(text_of(*state_.variables, one.first)) > 0U;
  });
  assign(found);
}

std::optional<simple_command> lbnl_shell::read(const check_line& line, moment deadline) {
  const auto& scripts = *state_.scripts;
  if (line.text.contains("HW_"))
    add_hardware(deadline);
  if (line.kind != line_kind::bash) {
    auto command = read_command(line.text, state_.variables.get());
    const bool is_the_sites =
        !command.words.empty() && scripts.functions.contains(command.words[0]);
    // A site's script may set the variable as it is loaded, or it may be an array.
    const bool may_be_set =
        command.misses_variable && (!scripts.own.empty() || !state_.arrays.empty());
    if (command.beyond_us.empty() && !is_the_sites && !may_be_set)
      return command;
  }
  // LBNL's own script would add to these numbers when a site's function asks it for them.
  if (scripts.stock.empty())
    add_hardware(deadline);
  return std::nullopt;
}

bool lbnl_shell::is_program(const check_line& line, moment deadline) {
  if (line.kind != line_kind::bash || !read_command(line.text, nullptr).beyond_us.empty() ||
      state_.scripts->functions.contains(line.name) ||
      std::ranges::count(commands_of_bash, line.name) > 0)
    return false;
  const auto look = [name = line.name, path = text_of(*state_.variables, "PATH")] {
    return !find_program(name, path).empty();
  };
  return line.name.contains('/') || ask("the program " + line.name, deadline, look).value_or(true);
}

crew::ticket lbnl_shell::start(const bash_job& job) const {
  return view_->node->helpers->start(
      job.id + " " + job.text, job.deadline,
      [view = view_, job, state = state_]() mutable { return run_in_bash(view, job, state); });
}

crew::report lbnl_shell::run(const bash_job& job) {
  const auto state = std::make_shared<shell_state>(state_);
  auto& helpers = *view_->node->helpers;
  auto report =
      helpers.wait(helpers.start(job.id + " " + job.text, job.deadline, [view = view_, job, state] {
        return run_in_bash(view, job, *state);
      }));
  if (report.is_done)
    state_ = std::move(*state);
  return report;
}

}  // namespace muster::agent
