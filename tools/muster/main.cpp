// muster: turns the command line into one command's invocation, and its outcome into an exit
// status.
#include <list>
#include <ranges>

#include <CLI/CLI.hpp>

#include "tools/muster/command.hpp"
#include "tools/muster/output.hpp"

namespace {

using namespace muster;
using namespace muster::cli;

/// CLI11 takes a word in brackets for a list, and would turn the nids [1-4] into the name 1-4.
constexpr char bracket_guard = '\x1f';

/// Every noun is taken in the singular and the plural, and has `add` and `remove` for its own
/// verbs.
constexpr std::pair<std::string_view, std::string_view> aliases[] = {{"agent enroll", "add"},
                                                                     {"agent revoke", "remove"},
                                                                     {"cluster invite", "add"},
                                                                     {"token create", "add"},
                                                                     {"token revoke", "remove"},
                                                                     {"agent", "agents"},
                                                                     {"controllers", "controller"},
                                                                     {"credentials", "credential"},
                                                                     {"dumps", "dump"},
                                                                     {"group", "groups"},
                                                                     {"image", "images"},
                                                                     {"incidents", "incident"},
                                                                     {"jobs", "job"},
                                                                     {"layout", "layouts"},
                                                                     {"nodes", "node"},
                                                                     {"parts", "part"},
                                                                     {"switches", "switch"},
                                                                     {"token", "tokens"},
                                                                     {"webhook", "webhooks"}};

/// In the reverse order, in which CLI11 wants them.
std::vector<std::string> guarded_words(int argc, char** argv) {
  std::vector<std::string> words;
  for (int index = argc - 1; index > 0; --index)
    words.emplace_back(argv[index][0] == '[' ? 1 : 0, bracket_guard).append(argv[index]);
  return words;
}

struct binding {
  std::string key;
  CLI::Option* option = nullptr;
  std::vector<std::string> values;
};

struct parsed_command {
  command definition;
  CLI::App* parser = nullptr;
  std::list<binding> bindings;
};

void bind(parsed_command& into, const argument& wanted) {
  const std::string form{wanted.form};
  const std::string help{wanted.help};
  auto& bound = into.bindings.emplace_back();
  const auto start = form.find_first_not_of("-[");
  const auto name = form.substr(start, form.find_first_of(" .]", start) - start);
  bound.key = to_lower(name);
  std::ranges::replace(bound.key, '-', '_');
  if (!form.starts_with("--")) {
    bound.option = into.parser->add_option(name, bound.values, help)->type_name("");
    bound.option->required(!form.starts_with('['))->allow_extra_args(form.contains("..."));
    if (!form.contains("..."))
      bound.option->expected(1);
  } else if (form.contains(' ')) {
    bound.option = into.parser->add_option("--" + name, bound.values, help);
    bound.option->type_name(form.substr(form.find(' ') + 1))->expected(1)->allow_extra_args(false);
  } else {
    bound.option = into.parser->add_flag(form)->description(help);
  }
}

void add_command(CLI::App& app, parsed_command& added) {
  const auto words = split(added.definition.path, ' ');
  auto* parent = &app;
  for (std::size_t depth = 0; depth + 1 < words.size(); ++depth)
    parent = parent->get_subcommand(std::string{words[depth]});
  added.parser =
      parent->add_subcommand(std::string{words.back()}, std::string{added.definition.help});
  added.parser->require_subcommand(0, 1);
  for (const auto& [path, other] : aliases)
    if (path == added.definition.path)
      added.parser->alias(std::string{other});
  for (const auto& wanted : added.definition.arguments)
    bind(added, wanted);
}

result<> read_arguments(const parsed_command& chosen, invocation& call) {
  for (const auto& bound : chosen.bindings) {
    if (bound.option->count() == 0)
      continue;
    auto values = bound.values;
    for (auto& word : values)
      std::erase(word, bracket_guard);
    const auto text = values.empty() ? "true" : join(values, " ");
    // An unset shell variable must not turn "these nodes" into "all of them".
    if (trim(text).empty() && bound.key != "expr")
      return fail("{} is empty", bound.option->get_name());
    call.given[bound.key] = text;
    if (bound.option->get_allow_extra_args())
      call.words = std::move(values);
  }
  return {};
}

int run(const parsed_command& chosen, invocation& call) {
  std::erase(call.hub.store_dir, bracket_guard);
  const auto read = read_arguments(chosen, call);
  const auto ended = read ? chosen.definition.run(call) : pass(read);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    print_error("cannot write the output");
    return found_problems;
  }
  if (ended)
    return *ended;
  print_error(ended.error().message);
  return ended.error().kind == error_kind::invalid ? bad_usage : found_problems;
}

/// The words of the command that the line names.
std::string path_in(const CLI::App& app) {
  std::vector<std::string> words;
  for (const auto* step = &app; !step->get_subcommands().empty();) {
    step = step->get_subcommands().front();
    words.push_back(step->get_name());
  }
  return join(words, " ");
}

/// In the form of every other error.
int refuse_usage(const CLI::App& app, const CLI::ParseError& cause) {
  const auto named = "muster " + path_in(app);
  std::string text = cause.what();
  std::erase(text, bracket_guard);
  print_error(fmt::format("{}\nsee `{} --help`", text, trim(named)));
  return bad_usage;
}

}  // namespace

int main(int argc, char** argv) {
  invocation call;
  CLI::App app{std::string{program_help}, "muster"};
  app.set_version_flag("--version", MUSTER_VERSION);
  app.add_flag("--json", call.json, "Print JSON");
  app.add_flag("-y,--yes", call.yes, "Do not ask first");
  app.add_option("--store", call.hub.store_dir, "Read a stopped or copied store, with no hub")
      ->type_name("DIR")
      ->check([](const std::string& dir) { return std::string{dir.empty() ? "it is empty" : ""}; });
  app.footer(
      "Every command takes --json and --yes, and every query --store DIR.\n"
      "The hub is found through MUSTER_DATA, or MUSTER_URL and MUSTER_TOKEN, or /var/lib/muster.");
  app.fallthrough()->require_subcommand(0, 1);

  std::list<parsed_command> all;
  for (auto& definition : all_commands())
    add_command(app, all.emplace_back(std::move(definition)));
  try {
    app.parse(guarded_words(argc, argv));
  } catch (const CLI::ParseError& cause) {
    return cause.get_exit_code() == 0 ? app.exit(cause) : refuse_usage(app, cause);
  }
  // A command comes before those under it, and the innermost is meant.
  for (const auto& candidate : std::views::reverse(all))
    if (candidate.definition.run && candidate.parser->parsed())
      return run(candidate, call);
  // A noun alone lists, as `nodes` does.
  const auto named = path_in(app) + " list";
  for (const auto& candidate : all)
    if (candidate.definition.path == named)
      return run(candidate, call);
  // This is the help of the last command that was named.
  std::cerr << app.help();
  return bad_usage;
}
