// The resources that every test starts from.
#include "tests/redfish/machine.hpp"

#include "messages/text.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::test {

value json(std::string_view text) {
  std::string plain;
  for (const char letter : text) {
    if (letter == '<')
      plain += R"({"@odata.id": "/redfish/v1/)";
    else if (letter == '>')
      plain += R"("})";
    else
      plain += letter == '\'' ? '"' : letter;
  }
  return parse_json(plain).value();
}

machine::machine() {
  put("", "{'Links': {'Sessions': <Sessions>}}");
  fill("Systems", {{"S",
                    "{'SystemType': 'Physical', 'SerialNumber': 'N1', 'PowerState': 'On',"
                    " 'Links': {'Chassis': [<Chassis/C>]}}"}});
  fill("Systems/S/Processors", {{"CPU1", "{'ProcessorType': 'CPU', 'SerialNumber': 'C1'}"}});
  fill("Systems/S/Memory", {{"DIMM1", "{'CapacityMiB': 1024, 'SerialNumber': 'D1'}"},
                            {"DIMM2", "{'CapacityMiB': 1024, 'SerialNumber': 'D2'}"}});
  fill("Chassis", {{"C", "{'ChassisType': 'RackMount', 'SerialNumber': 'E1'}"}});
  fill("Managers", {{"M", "{'FirmwareVersion': '1.0'}"}});
}

void machine::put(const std::string& path, std::string_view json) {
  documents[path] = test::json(json);
}

void machine::amend(const std::string& path, std::string_view json) {
  const auto fields = test::json(json);
  for (const auto& [name, content] : fields.members())
    documents[path].set(name, content);
}

void machine::fill(const std::string& path,
                   const std::vector<std::pair<std::string, std::string>>& members) {
  std::vector<std::string> links;
  for (const auto& [id, content] : members) {
    put(fmt::format("{}/{}", path, id), content);
    links.push_back(fmt::format("<{}/{}>", path, id));
  }
  put(path, fmt::format("{{'Members': [{}]}}", join(links, ",")));
  const auto slash = path.rfind('/');
  amend(slash == std::string::npos ? "" : path.substr(0, slash),
        fmt::format("{{'{}': <{}>}}", path.substr(slash + 1), path));
}

value machine::find(std::string_view target) const {
  const auto key = redfish::key_of(target);
  const auto found = documents.find(key.substr(std::min(key.size(), redfish::root_path.size())));
  return found != documents.end() ? found->second : value{};
}

std::string parts_of(const observed_contents& contents, part_kind kind) {
  std::vector<std::string> shown;
  for (const auto& each : contents.found.parts)
    if (each.kind == kind)
      shown.push_back(each.location + "=" + each.serial);
  return join(shown, " ");
}

std::string gaps_of(const observed_contents& contents) {
  std::vector<std::string> names;
  names.reserve(contents.incomplete.size());
  for (const auto kind : contents.incomplete)
    names.emplace_back(name_of(kind));
  return join(names, " ");
}

}  // namespace muster::test
