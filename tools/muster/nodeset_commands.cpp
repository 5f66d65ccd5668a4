// Nodesets as text. Only @groups need a hub.
#include "config/files.hpp"
#include "messages/nodeset.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t max_input_bytes = std::size_t{1} << 30U;
constexpr std::size_t output_chunk_bytes = 1 << 16;

result<nodeset> read_set(invocation& call) {
  const auto group = [&](std::string_view name) -> result<nodeset> {
    const auto nodes =
        call.hub.get("/nodes", {{"set", fmt::format("@{}", name)}, {"at", call["at"]}});
    if (!nodes)
      return pass(nodes);
    nodeset_builder members;
    for (const auto& node : nodes->items())
      members.add(label_of(node));
    return members.build();
  };
  const auto text = call.has("expr") ? call["expr"] : read_file("/dev/stdin", max_input_bytes);
  return text ? nodeset::parse(*text, group) : pass(text);
}

void expand(const nodeset& names, bool json) {
  std::string chunk = json ? "[" : "";
  bool is_first = true;
  names.for_each([&](std::string_view name) {
    if (json)
      append_json(chunk.append(std::exchange(is_first, false) ? "" : ","), name);
    else
      chunk.append(name).push_back('\n');
    if (chunk.size() >= output_chunk_bytes)
      fmt::print("{}", std::exchange(chunk, {}));
  });
  fmt::print("{}{}", chunk, json ? "]\n" : "");
}

auto with_set(void (*print)(const nodeset&, bool)) {
  return [print](invocation& call) -> outcome {
    const auto names = read_set(call);
    if (!names)
      return pass(names);
    print(*names, call.json);
    return done;
  };
}

}  // namespace

commands nodeset_commands() {
  const std::vector<argument> takes{{"[EXPR...]", "A nodeset; without one, standard input"},
                                    at_option};
  return {
      {"nodeset", "Expand, fold and count nodesets"},
      {"nodeset expand", "Print a name a line", takes, with_set(expand)},
      {"nodeset fold", "Print the short form", takes, with_set([](const nodeset& names, bool json) {
         json ? print_json(names.to_string()) : print_line(names.to_string());
       })},
      {"nodeset count", "Print the number of names", takes,
       with_set([](const nodeset& names, bool) { fmt::print("{}\n", names.size()); })}};
}

}  // namespace muster::cli
