#include "actors/care/rules/findings.hpp"

#include <algorithm>

#include "messages/text.hpp"

namespace muster::care {

value rows_of(findings found) {
  std::ranges::stable_sort(found, {}, &finding::weight);
  value rows = value::array{};
  for (const auto& one : found)
    rows.push(value::object{{"severity", name_of(one.weight)},
                            {"subject", one.subject},
                            {"problem", one.problem},
                            {"mend", one.mend}});
  return rows;
}

std::string text_of(const value& rows) {
  std::string text;
  for (const auto& row : rows.items()) {
    for (const auto line : split(row["problem"].text(), '\n'))
      text += printable(
                  fmt::format("{}: {}: {}", row["severity"].text(), row["subject"].text(), line)) +
              "\n";
    text += "  to mend: " + printable(row["mend"].text()) + "\n";
  }
  return text;
}

bool has_fault(const value& rows) {
  return std::ranges::any_of(rows.items(), [](auto& row) { return row["severity"] == "fault"; });
}

std::string fingerprint_of(const crypto::keyring& keys) {
  return crypto::to_hex(keys.derive("fingerprint")).substr(0, 16);
}

}  // namespace muster::care
