// Shorthands for the tests of plan files.
#pragma once

#include <boost/test/unit_test.hpp>

#include "config/plan_file.hpp"
#include "messages/plan_rules.hpp"

namespace muster {

inline plan_file accepted(std::string_view text, std::string_view file_name,
                          const plan& current = {}) {
  auto file = read_plan(text, file_name, current);
  BOOST_REQUIRE_MESSAGE(file, (file ? "" : file.error().message));
  return std::move(*file);
}

inline std::string faults_of(std::string_view text, std::string_view file_name,
                             const plan& current = {}) {
  const auto file = read_plan(text, file_name, current);
  return file ? "accepted" : file.error().message;
}

inline location entry(const plan& whole, std::string_view xname) {
  const auto* place = find_location(whole, xname);
  BOOST_REQUIRE_MESSAGE(place != nullptr, xname << " is in the plan");
  return *place;
}

/// Also shows that each format is recognised by its content.
inline void check_round_trips(const plan& whole, std::initializer_list<plan_format> formats = {
                                                     plan_format::toml, plan_format::sls}) {
  for (const auto format : formats) {
    const auto text = write_plan(whole, format).value();
    BOOST_CHECK_MESSAGE(accepted(text, "-").content == whole,
                        "read back: " << text.substr(0, 2000));
  }
}

}  // namespace muster
