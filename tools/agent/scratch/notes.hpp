// How a job learns what has become of its scratch: the agent or the prolog leaves a note, and the
// SPANK plugin reads it. A note is the mount point, or else the reason why there is none.
#pragma once

#include <fstream>
#include <string>

namespace muster::agent {

inline constexpr const char* usual_state_dir = "/var/lib/muster-agent";

inline std::string notes_in(const std::string& state_dir) {
  return state_dir + "/scratch-notes";
}

/// Empty if there is none.
inline std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream{path}, line);
  return line;
}

inline std::string read_note(const std::string& state_dir, const std::string& job) {
  return first_line(notes_in(state_dir) + "/" + job);
}

/// What comes before a reason.
inline constexpr std::string_view refusal_mark = "!";

}  // namespace muster::agent
