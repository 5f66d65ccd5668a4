#include "tools/muster/command.hpp"

namespace muster::cli {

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
  // A serial may look like a nodeset.
  if (!nodes)
    return name.find_first_of("[@") == std::string::npos ? result<std::vector<std::string>>{{name}}
                                                         : pass(nodes);
  std::vector<std::string> xnames;
  for (const auto& node : nodes->items())
    xnames.push_back(node["xname"].text());
  return xnames;
}

}  // namespace muster::cli
