// A reload and a change of role both start the program anew in the same process. The text of the
// settings goes along in the environment, so that a half-edited file cannot stop a takeover, and
// settings with which the hub does not come up give way to the former ones.
#pragma once

#include "config/settings.hpp"

namespace muster {

class settings_in_force {
 public:
  /// Make it before any thread starts. The arguments are those of the command line.
  settings_in_force(std::string data_dir, std::string file, std::string listen);

  result<settings> at_start();
  /// The file as it is now. It changes nothing.
  result<settings> in_file() const;

  /// If the file is fit to use, the next start has it.
  result<> take_file();
  /// The start has succeeded, and there is no way back.
  void confirm();
  /// Returns whether there are former settings, which the next start then has.
  bool fall_back();

 private:
  result<settings> parse(const result<std::string>& text) const;

  std::string data_dir_;
  std::string file_;
  std::string listen_;
  std::string current_name_;
  std::string former_name_;
};

}  // namespace muster
