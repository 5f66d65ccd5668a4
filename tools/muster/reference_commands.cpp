// muster completion and muster manual, which are written from the definitions of all commands.
#include <algorithm>
#include <filesystem>

#include "runtime/process/system.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

bool is_option(const argument& one) {
  return one.form.starts_with("--");
}

std::string_view option_name(const argument& one) {
  return one.form.substr(0, one.form.find(' '));
}

bool takes_file(std::string_view form) {
  return form.contains("FILE") || form.contains("DIR");
}

/// Those directly under `path`, which is empty for the program itself.
std::vector<const command*> under(const commands& all, std::string_view path) {
  std::vector<const command*> found;
  for (const auto& one : all)
    if (const auto end = one.path.rfind(' ');
        one.path.substr(0, end == path.npos ? 0 : end) == path)
      found.push_back(&one);
  return found;
}

std::string single_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text)
    quoted += letter == '\'' ? std::string{R"('\'')"} : std::string(1, letter);
  return quoted + "'";
}

/// A shell function that both shells run. It sets what may follow the words that it is given.
std::string shell_table(const commands& all) {
  std::string text = "_muster_describe() {\n  case $1 in\n";
  const auto add = [&](std::string_view path, std::vector<argument> arguments) {
    std::string choices;
    std::vector<std::string> valued;
    std::string kind;
    for (const auto* inner : under(all, path))
      choices +=
          " " + single_quoted(fmt::format("{}:{}", split(inner->path, ' ').back(), inner->help));
    arguments.insert(arguments.end(), common_options.begin(), common_options.end());
    for (const auto& one : arguments) {
      if (is_option(one))
        choices += " " + single_quoted(fmt::format("{}:{}", option_name(one), one.help));
      if (is_option(one) && one.form.contains(' '))
        valued.push_back(
            fmt::format("{}={}", option_name(one), takes_file(one.form) ? "file" : "text"));
      else if (!is_option(one) && kind != "file")
        kind = takes_file(one.form)                                    ? "file"
               : one.form.contains("SET") || one.help.contains("node") ? "node"
                                                                       : kind;
    }
    text += fmt::format("    {}) choices=({}) valued=' {} ' kind='{}' ;;\n", single_quoted(path),
                        choices.substr(1), join(valued, " "), kind);
  };
  add("", {});
  for (const auto& one : all)
    add(one.path, one.arguments);
  return text + R"(    *) return 1 ;;
  esac
}

# Takes the words before the cursor.
_muster_follow() {
  local word known='' last=''
  _muster_describe ''
  for word in "$@"; do
    if [[ $word != -* && $valued != *" $last="* ]] && _muster_describe "${known:+$known }$word"; then
      known=${known:+$known }$word
    fi
    last=$word
  done
  case $valued in
    *" $last=file "*) choices=() kind='file' ;;
    *" $last=text "*) choices=() kind='' ;;
  esac
}
)";
}

constexpr std::string_view bash_part = R"sh(
_muster() {
  local choices valued kind choice current=${COMP_WORDS[COMP_CWORD]}
  _muster_follow "${COMP_WORDS[@]:1:COMP_CWORD-1}"
  COMPREPLY=()
  for choice in "${choices[@]}"; do
    if [[ $choice == "$current"* && ($choice != -* || $current == -*) ]]; then
      COMPREPLY+=("${choice%%:*}")
    fi
  done
  if [[ $kind == file && $current != -* ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- "$current")
  elif [[ $kind == node && $current != -* ]]; then
    mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(muster completion names -- "^$current" 2>/dev/null)
  fi
}
complete -F _muster muster
)sh";

constexpr std::string_view zsh_part = R"sh(
_muster() {
  local -a choices
  local valued kind
  _muster_follow "${(@)words[2,CURRENT-1]}"
  if [[ $PREFIX == -* ]]; then
    choices=("${(@M)choices:#-*}")
    _describe option choices
    return
  fi
  choices=("${(@)choices:#-*}")
  _describe command choices
  case $kind in
    file) _files ;;
    node) compadd -- ${(f)"$(muster completion names -- "^$PREFIX" 2>/dev/null)"} ;;
  esac
}
if [[ ${funcstack[1]} == _muster ]]; then _muster "$@"; else compdef _muster muster; fi
)sh";

outcome complete_names(invocation& call) {
  const auto start = call["start"].substr(1);
  const bool wants_groups = start.starts_with('@');
  const auto found = call.hub.get(wants_groups ? "/groups" : "/room");
  if (!found)
    return pass(found);
  std::vector<std::string> names;
  for (const auto& group : found->items())
    names.push_back("@" + group["name"].text());
  const auto& xnames = (*found)["xnames"].items();
  for (std::size_t index = 0; index < xnames.size(); ++index) {
    const auto& name = (*found)["names"].items().at(index);
    names.push_back(name.text());
    if (!start.empty() || name.is_null())
      names.push_back(xnames[index].text());
  }
  for (const auto& name : names)
    if (!name.empty() && name.starts_with(start))
      print_line(name);
  return done;
}

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char letter : text)
    escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
  return escaped;
}

std::string roff_list(const auto& arguments) {
  std::string text;
  for (const auto& one : arguments)
    text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(one.form), roff(one.help));
  return text;
}

std::string roff_head(std::string_view name, std::string_view help) {
  return fmt::format(".TH {} 1 \"\" Muster\n.SH NAME\n{} \\- {}\n", roff(name), roff(name),
                     roff(help));
}

std::string page_of(const commands& all, const command& top) {
  auto text = roff_head(fmt::format("muster-{}", top.path), top.help) + ".SH COMMANDS\n";
  for (const auto& one : all) {
    if (!one.run || split(one.path, ' ').front() != top.path)
      continue;
    std::string usage;
    for (const auto& wanted : one.arguments)
      usage += fmt::format(fmt::runtime(is_option(wanted) ? " [{}]" : " {}"), wanted.form);
    text += fmt::format(".SS muster {}{}\n{}\n{}", roff(one.path), roff(usage), roff(one.help),
                        roff_list(one.arguments));
  }
  return text + ".SH SEE ALSO\n.BR muster (1)\n";
}

std::string front_page(const commands& all) {
  auto text = roff_head("muster", program_help) +
              ".SH SYNOPSIS\n.B muster\nCOMMAND [ARGUMENTS]\n.SH COMMANDS\n";
  for (const auto* one : under(all, ""))
    text += fmt::format(".TP\n.BR muster\\-{} (1)\n{}\n", roff(one->path), roff(one->help));
  const std::vector<argument> variables{
      {"MUSTER_DATA", "The hub's data directory. The default is /var/lib/muster."},
      {"MUSTER_URL, MUSTER_TOKEN", "A hub elsewhere. They take precedence."},
      {"MUSTER_CA_FILE", "The CA of that hub's certificate."},
      {"NO_COLOR", "No colour, even on a terminal."}};
  const std::vector<argument> statuses{{"0", "Done."},
                                       {"1", "Failed, or found problems."},
                                       {"2", "Wrong usage or unreadable input."}};
  return fmt::format("{}.SH OPTIONS\n{}.SH ENVIRONMENT\n{}.SH EXIT STATUS\n{}", text,
                     roff_list(common_options), roff_list(variables), roff_list(statuses));
}

outcome manual(invocation& call) {
  const auto all = all_commands();
  std::map<std::string, std::string> pages{{"muster", front_page(all)}};
  for (const auto* one : under(all, ""))
    pages[fmt::format("muster-{}", one->path)] = page_of(all, *one);
  if (!call.has("out")) {
    const auto page = pages.find(call.has("command") ? "muster-" + call["command"] : "muster");
    if (page == pages.end())
      return fail("there is no command {}", printable(call["command"]));
    fmt::print("{}", page->second);
    return done;
  }
  std::error_code ignored;
  std::filesystem::create_directories(call["out"], ignored);
  for (const auto& [name, text] : pages)
    if (const auto written =
            write_atomically(fmt::format("{}/{}.1", call["out"], name), text, 0644);
        !written)
      return pass(written);
  return done;
}

}  // namespace

commands reference_commands() {
  const auto script = [](std::string_view head, std::string_view tail) {
    return [=](invocation&) -> outcome {
      fmt::print("{}\n{}{}", head, shell_table(all_commands()), tail);
      return done;
    };
  };
  return {{"completion", "Print a shell's completion for this program"},
          {"completion bash", "For bash", {}, script("# shellcheck shell=bash", bash_part)},
          {"completion zsh", "For zsh", {}, script("#compdef muster", zsh_part)},
          {"completion names",
           "What the two offer as names",
           {{"START", "A ^ and the first letters"}},
           complete_names},
          {"manual",
           "Print a manual page, for man -l -",
           {{"[COMMAND]", "The default is the page of the program"},
            {"--out DIR", "Write all pages there instead"}},
           manual}};
}

}  // namespace muster::cli
