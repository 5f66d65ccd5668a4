#include "tools/agent/checks/check_run.hpp"

#include <algorithm>

#include "tools/agent/checks/lbnl_shell.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_text_bytes = 400;
constexpr auto time_for_settings = 10s;
/// Bash leaves this much of the run to the native checks after it.
constexpr auto last_chance = 500ms;

std::string one_line(std::string_view text) {
  auto line = std::string{trim(text.substr(0, max_text_bytes))};
  std::ranges::replace(line, '\n', ' ');
  std::ranges::replace(line, '\t', ' ');
  return printable(line) + (text.size() > max_text_bytes ? "..." : "");
}

/// So that the messages of a site's functions fold.
std::string without_host(std::string text, const std::string& name) {
  const auto is_edge = [&](std::size_t at) {
    return at >= text.size() || std::string_view{" :,()\"'"}.contains(text[at]);
  };
  for (auto at = text.find(name); at != text.npos && !name.empty(); at = text.find(name, at + 1))
    if (is_edge(at - 1) && is_edge(at + name.size())) {
      text.replace(at, name.size(), "this node");
      at += 8;
    }
  return text;
}

struct begun_check {
  std::string id;
  const check_line* line;
  check_terms terms;
  crew::ticket ticket;
  std::optional<crew::report> report;
  /// For Memory, which starts late.
  std::function<crew::ticket()> start;
};

class check_run {
 public:
  check_run(check_setup& setup, const std::shared_ptr<host_view>& view,
            const std::optional<shell_variables>& own_variables)
      : setup_{setup}, view_{view}, own_variables_{own_variables} {}

  std::vector<check_result> run() {
    for (const auto& script : setup_.plan.scripts)
      walk(script);
    start_memory_checks();
    // From the last, which lets this thread sleep through the others.
    for (auto check = begun_.rbegin(); check != begun_.rend(); ++check)
      finish(*check);
    std::vector<check_result> results;
    for (const auto& check : begun_)
      if (check.report && check.report->found.applies)
        results.push_back(result_of(check));
    return results;
  }

 private:
  bool is_asked(const std::string& id) const {
    return view_->request.only.empty() || std::ranges::count(view_->request.only, id) > 0;
  }

  /// Memory has had no turn while Application failed, and so comes with it.
  bool is_wanted(const check_script& script, const check_line& line) const {
    const auto asks_for_application = [&](const check_script& one) {
      return std::ranges::any_of(one.lines, [&](const auto& other) {
        return other.name == "Application" && is_asked(one.id_of(other));
      });
    };
    return is_asked(script.id_of(line)) ||
           (line.name == "Memory" &&
            std::ranges::any_of(setup_.plan.scripts, asks_for_application));
  }

  moment deadline_for(const check_terms& terms) const {
    // The hub must hear from us by the time that the files say.
    const auto end = began_ + setup_.plan.policy.longest_run - crew::grace - 100ms;
    return own_variables_ ? now() + terms.timeout : std::min(now() + terms.timeout, end);
  }

  moment deadline_for_bash(const check_terms& terms) {
    longest_bash_ = std::max(longest_bash_, terms.timeout);
    return std::min({now() + terms.timeout,
                     began_ + timeouts_for_bash * longest_bash_ + last_chance,
                     deadline_for({.timeout = terms.timeout + 1s}) - last_chance});
  }

  void walk(const check_script& script) {
    auto end = script.lines.end();
    while (end != script.lines.begin() && !is_wanted(script, end[-1]))
      --end;
    if (end == script.lines.begin())
      return;
    lbnl_shell shell{view_, own_variables_};
    if (script.written_in == dialect::lbnl)
      shell.load_site(std::min(deadline_for({}), now() + time_for_settings));
    for (auto line = script.lines.begin(); line != end; ++line)
      if (line->kind != line_kind::setting && line->kind != line_kind::ignored)
        take(script, *line, shell);
  }

  void take(const check_script& script, const check_line& line, lbnl_shell& shell) {
    const bool is_wanted_now = is_wanted(script, line);
    begun_check check{script.id_of(line), &line, line.terms};
    const auto give_up = [&](finding cause) {
      check.report = {std::move(cause)};
      if (is_wanted_now)
        begun_.push_back(std::move(check));
    };
    if (!is_wanted_now && !line.prepares) {
      const std::lock_guard lock{setup_.guard};
      if (const auto old = setup_.left_behind.find(check.id); old != setup_.left_behind.end())
        shell.assign(old->second);
      return;
    }
    const auto terms = script.written_in == dialect::cray ? line.terms : shell.terms();
    check.terms = terms.value_or(line.terms);
    if (auto found = shell.matches_host(line.target, deadline_for(check.terms));
        !found.applies || !found.has_passed())
      return found.applies ? give_up(std::move(found)) : void();

    auto command = shell.read(line, deadline_for(check.terms));
    if (command && command->words.empty())
      return shell.assign(command->assignments);
    if (!terms && !line.prepares)
      return give_up(unknown(terms.error().message));
    if (command)
      begin_native(check, std::move(command->words), shell);
    else
      begin_bash(check, script, shell);
    if (is_wanted_now)
      begun_.push_back(std::move(check));
    else
      finish(check);
  }

  void begin_native(begun_check& check, std::vector<std::string> words, const lbnl_shell& shell) {
    check.start = [this, key = check.id + " " + check.line->text, terms = check.terms,
                   variables = shell.variables(), words = std::move(words)] {
      const auto deadline = deadline_for(terms);
      return helpers_.start(key, deadline, [view = view_, variables, deadline, words] {
        return run_native(view, *variables, deadline, words);
      });
    };
    if (check.line->name != "Memory")
      check.ticket = check.start();
  }

  void begin_bash(begun_check& check, const check_script& script, lbnl_shell& shell) {
    const auto& line = *check.line;
    bash_job job{check.id, line.text, line.prepares, deadline_for(check.terms)};
    if (shell.is_program(line, job.deadline)) {
      if (is_asked(check.id))
        check.ticket = shell.start(job);
      return;
    }
    job.deadline = deadline_for_bash(check.terms);
    const auto before = shell.variables();
    check.report = shell.run(job);
    if (!line.prepares)
      remember(check.id, script, *before, *shell.variables());
  }

  void remember(const std::string& id, const check_script& script, const shell_variables& before,
                const shell_variables& after) {
    shell_variables changed;
    for (const auto& [name, variable] : after)
      if (text_of(before, name) != variable.text &&
          std::ranges::any_of(script.lines,
                              [&](const auto& line) { return line.text.contains(name); }))
        changed[name] = variable;
    const std::lock_guard lock{setup_.guard};
    setup_.left_behind[id] = std::move(changed);
  }

  void finish(begun_check& check) {
    if (check.ticket && !check.report)
      check.report = helpers_.wait(check.ticket);
  }

  void start_memory_checks() {
    for (auto& check : begun_) {
      if (check.line->name != "Application")
        continue;
      finish(check);
      if (check.report && !check.report->found.has_passed())
        return;
    }
    for (auto& check : begun_)
      if (check.start && !check.ticket)
        check.ticket = check.start();
  }

  check_result result_of(const begun_check& check) const {
    const auto& [found, took, is_done] = *check.report;
    const bool names_host = !own_variables_ && !check.start;
    return {.id = check.id,
            .check = one_line(check.line->name),
            .outcome = found.outcome,
            .action = found.only_logs ? check_action::log : check.terms.action,
            .expected = one_line(found.expected),
            .observed = one_line(found.observed),
            .detail =
                one_line(names_host ? without_host(found.detail, view_->node->name) : found.detail),
            .slow = check.terms.warning > 0s && took > check.terms.warning,
            .retry_seconds = static_cast<std::uint32_t>(check.terms.retry.count())};
  }

  check_setup& setup_;
  const std::shared_ptr<host_view>& view_;
  const std::optional<shell_variables>& own_variables_;
  crew& helpers_ = *view_->node->helpers;
  moment began_ = now();
  std::chrono::seconds longest_bash_{0};
  std::vector<begun_check> begun_;
};

}  // namespace

std::vector<check_result> run_checks(check_setup& setup, const std::shared_ptr<host_view>& view,
                                     const std::optional<shell_variables>& own_variables) {
  return check_run{setup, view, own_variables}.run();
}

}  // namespace muster::agent
