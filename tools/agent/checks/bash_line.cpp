#include "tools/agent/checks/bash_line.hpp"

#include "tools/agent/checks/bash_helpers.hpp"

namespace muster::agent {
namespace {

using namespace std::string_view_literals;

constexpr auto end_of_message = "\0\036\0"sv;
constexpr std::size_t max_output = 1 << 16;

std::string basics() {
  std::string names;
  for (const char first : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"sv)
    names += fmt::format(R"( "${{!{}@}}")", first);
  constexpr auto mark = "MUSTER_NAMES"sv;
  return std::string{bash_basics}.replace(bash_basics.find(mark), mark.size(), names);
}

std::string script_for(const bash_job& job, const shell_state& state) {
  auto script = basics() + state.first_functions + "\n";
  const auto assign = [&](const std::string& name, const shell_variable& variable) {
    if (name_length(name) == name.size())
      script += fmt::format("declare {}{}={} 2>/dev/null\n", variable.is_exported ? "-x " : "",
                            name, shell_quoted(variable.text));
  };
  const auto load = [&](const std::vector<std::string>& paths) {
    for (const auto& path : paths)
      script += fmt::format(". {} </dev/null &>/dev/null\n", shell_quoted(path));
  };
  for (const auto& [name, variable] : *state.variables)
    if (!variable.is_exported)
      assign(name, variable);
  load(state.scripts->stock);
  script += bash_helpers;
  for (const auto& check : builtins())
    script += fmt::format("{0}() {{ muster_call {0} \"$@\"; }}\n", check.name);
  load(state.scripts->own);
  for (const auto& [name, variable] : *state.variables)
    if (!state.initial->contains(name) || text_of(*state.initial, name) != variable.text)
      assign(name, variable);
  script += fmt::format("{{ :\n{}\n{}\n}} 2>/dev/null\n", state.arrays, state.functions);
  return script + fmt::format(
                      "set -f\n"
                      "muster_say ready\n"
                      "eval {} </dev/null\n"
                      "muster_result=$?\n"
                      "muster_tell_state {:d}\n"
                      "exit $muster_result\n",
                      shell_quoted(job.text), job.may_define_functions);
}

/// LBNL's messages start with the check's name and two blanks.
std::string without_name(std::string_view message) {
  const auto length = name_length(message);
  if (message.starts_with("check_") && message.substr(length).starts_with(':'))
    message.remove_prefix(length + 1);
  return std::string{trim(message)};
}

struct conversation {
  const std::shared_ptr<host_view>& view;
  const bash_job& job;
  shell_state& state;
  std::shared_ptr<const shell_variables> variables = state.variables;
  std::optional<finding> failure;
  bool has_begun = false;

  std::string answer_all(std::string& heard) {
    std::string answers;
    for (auto end = heard.find(end_of_message); end != heard.npos;
         end = heard.find(end_of_message)) {
      const auto fields = split(std::string_view{heard}.substr(0, end), '\0');
      answers += answer(fields[0], {fields.begin() + 1, fields.end()});
      heard.erase(0, end + end_of_message.size());
    }
    return answers;
  }

  std::string answer(std::string_view topic, std::vector<std::string> fields) {
    if (topic == "call" && !fields.empty())
      return call(fields);
    if (topic == "variables") {
      shell_variables told;
      for (std::size_t at = 0; at + 2 < fields.size(); at += 3)
        told[fields[at]] = {std::move(fields[at + 2]), fields[at + 1].contains('x')};
      variables = std::make_shared<shell_variables>(std::move(told));
    }
    fields.resize(2);
    if (topic == "match")
      return fmt::format("{:d}{}", !matches(fields[0], fields[1]), '\0');
    has_begun = has_begun || topic == "ready";
    if (topic == "die")
      note({check_verdict::failed, "success", without_name(fields[0]), without_name(fields[0])});
    if (topic == "state") {
      state.variables = variables;
      state.arrays = std::move(fields[0]);
      if (job.may_define_functions)
        state.functions = std::move(fields[1]);
    }
    return "";
  }

  void note(finding found) {
    if (!failure || (failure->only_logs && !found.only_logs))
      failure = std::move(found);
  }

  bool matches(const std::string& subject, const std::string& text) {
    try {
      return probe{view, *variables, job.deadline}.pattern(text)(subject);
    } catch (const inconclusive& cause) {
      note(cause.found);
      return false;
    }
  }

  /// On another thread, since this one must live to end bash.
  std::string call(const std::vector<std::string>& words) {
    auto& helpers = *view->node->helpers;
    auto found = helpers
                     .wait(helpers.start(
                         fmt::format("{} in {}", words[0], job.id), job.deadline - crew::grace,
                         [seen = view, known = variables, deadline = job.deadline - crew::grace,
                          words] { return run_native(seen, *known, deadline, words); }))
                     .found;
    const auto parsed =
        words[0] == "check_cmd_output" ? parse_call(*find_builtin(words[0]), words) : check_call{};
    const auto array = parsed ? parsed->option('O') : "";
    std::erase(found.output, '\0');
    auto reply = fmt::format("{1:d}{0}{2}{0}{3}{0}", '\0', !found.has_passed() && !found.only_logs,
                             array, array.empty() ? "" : found.output);
    if (!found.has_passed()) {
      if (!job.text.starts_with(words[0] + " "))
        found.detail = fmt::format("{}: {}", words[0], found.detail);
      note(std::move(found));
    }
    return reply;
  }
};

}  // namespace

finding run_in_bash(const std::shared_ptr<host_view>& view, const bash_job& job,
                    shell_state& state) {
  conversation talk{view, job, state};
  const auto options = probe{view, *state.variables, job.deadline}.options_for_commands(
      {.max_output = max_output,
       .input = script_for(job, state),
       .dialogue = [&](std::string& heard) { return talk.answer_all(heard); }});
  // Not by PATH, which a line may have changed. With -p, no start-up file is read.
  auto ended = must(run_command({"/bin/bash", "-p", "-s"}, options));
  if (talk.failure && !talk.failure->only_logs)
    return *talk.failure;
  if (ended.timed_out || options.stop.stop_requested())
    return timed_out(fmt::format(
        "timed out after {} s", std::chrono::round<std::chrono::seconds>(options.timeout).count()));
  if (!talk.has_begun)
    return unknown("bash has ended while it loaded the site's scripts");
  if (ended.status == 0)
    return talk.failure.value_or(judged(true, "exit status 0", "exit status 0"));
  // The number is that of a line in our own script.
  if (const auto start = ended.output.rfind("/bin/bash: "); start != ended.output.npos)
    if (const auto end = ended.output.find(": ", ended.output.find("line ", start));
        end != ended.output.npos)
      ended.output.erase(start, end + 2 - start);
  return {check_verdict::failed, "exit status 0", fmt::format("exit status {}", ended.status),
          failure_text(ended)};
}

}  // namespace muster::agent
