// The commands as data. Only main.cpp knows the library that parses the command line.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/muster/hub_link.hpp"

namespace muster::cli {

enum exit_status { done = 0, found_problems = 1, bad_usage = 2 };

struct argument {
  /// "--name" is a flag and "--name VALUE" an option. "NAME" is a positional argument, "[NAME]" one
  /// that may be left out, and "NAME..." one of many words, which are joined by blanks.
  std::string_view form;
  std::string_view help;
};

struct invocation {
  /// By name in lower case, with '_' for '-'. Only those that were given; a flag's is "true".
  text_map given;
  /// The words of a "NAME..." argument.
  std::vector<std::string> words;
  bool json = false;
  bool yes = false;
  hub_link hub;

  bool has(std::string_view name) const { return given.contains(name); }
  std::string operator[](std::string_view name) const {
    return has(name) ? given.find(name)->second : "";
  }
  /// Those of the named arguments that were given, as parameters for the API.
  text_map pick(std::initializer_list<std::string_view> names) const;
};

using outcome = result<exit_status>;

struct command {
  /// "nodes", or "plan import". An entry without `run` only heads others.
  std::string_view path;
  std::string_view help;
  std::vector<argument> arguments;
  std::function<outcome(invocation&)> run;
};

using commands = std::vector<command>;

inline constexpr argument at_option{"--at TIME",
                                    "As of a past moment: RFC 3339, a date, '2h ago' or seq:1234"};
inline constexpr argument dry_run_flag{"--dry-run", "Show what would change, and change nothing"};
inline constexpr argument any_set{"[SET...]", "A nodeset of xnames, host names, nids and @groups"};
inline constexpr argument required_set{"SET...", any_set.help};

inline constexpr std::string_view program_help =
    "Asks the Muster hub about a cluster's hardware, as it is and as it was.";
/// Those that every command takes.
inline constexpr std::array common_options{
    argument{"--json", "Print JSON"}, argument{"--yes", "Do not ask first"},
    argument{"--store DIR", "Read a stopped or copied store, with no hub"},
    argument{"--help", "List the command's arguments"}};

/// A machine has millions of parts, so those that the call asks for come in pages of one snapshot.
result<> each_page_of_parts(invocation& call, const std::function<void(const value&)>& visit);

/// The argument NAME itself, or the xnames of its nodes if it is written as a nodeset.
result<std::vector<std::string>> names_in(invocation& call);

/// In the order of the help.
commands all_commands();

commands store_commands();
commands doctor_commands();
commands cluster_commands();
commands status_commands();
commands explain_commands();
commands export_commands();
commands import_commands();
commands webhook_commands();
commands reference_commands();
commands inventory_commands();
commands history_commands();
commands plan_commands();
commands fabric_commands();
commands hardware_commands();
commands cabling_commands();
commands boot_commands();
commands power_commands();
commands agent_commands();
commands health_commands();
commands layout_commands();
commands queue_commands();
commands scratch_commands();
commands dump_commands();
commands token_commands();
commands nodeset_commands();
commands probe_commands();

}  // namespace muster::cli
