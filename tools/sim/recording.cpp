// Paths are compared unescaped and without a closing slash.
#include "tools/sim/recording.hpp"

#include "runtime/redfish/links.hpp"

namespace muster::sim {

result<recording> recording::parse(std::string_view text) {
  const auto all = parse_json(text);
  if (!all)
    return pass(all);
  recording made;
  for (const auto& [path, content] : all->members())
    made.resources_[redfish::key_of(path)] = content;
  if (!made.at(redfish::root_path).is_object())
    return fail("not a recording: it has no resource under the key /redfish/v1");
  return made;
}

const value& recording::at(std::string_view path) const {
  static const value nothing;
  const auto found = resources_.find(redfish::key_of(path));
  return found != resources_.end() ? found->second : nothing;
}

}  // namespace muster::sim
