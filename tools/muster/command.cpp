#include "tools/muster/command.hpp"

#include "messages/nodeset.hpp"

namespace muster::cli {

constexpr std::size_t max_former_names = 10'000;

text_map invocation::pick(std::initializer_list<std::string_view> names) const {
  text_map picked;
  for (const auto name : names)
    if (const auto found = given.find(name); found != given.end())
      picked.insert(*found);
  return picked;
}

result<std::vector<std::string>> names_in(invocation& call) {
  const auto name = call["name"];
  if (name.find_first_of("[,@!&^") == std::string::npos)
    return std::vector{name};
  const auto nodes = call.hub.get("/nodes", {{"set", name}, {"at", call["at"]}});
  std::vector<std::string> xnames;
  if (!nodes) {
    // Names that have left the plan still have a history.
    const auto names = nodeset::parse(name);
    if (!names || names->size() > max_former_names)
      return pass(nodes);
    names->for_each([&](std::string_view one) { xnames.emplace_back(one); });
    return xnames;
  }
  for (const auto& node : nodes->items())
    xnames.push_back(node["xname"].text());
  return xnames;
}

}  // namespace muster::cli
