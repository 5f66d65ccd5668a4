// What a node needs in order to take part in scratch. `muster-agent prepare` sees to it at boot,
// and every job checks it again.
#pragma once

#include "config/settings.hpp"
#include "runtime/process/command.hpp"

namespace muster::agent {

/// For the back ends' programs, whatever PATH the agent has.
std::string scratch_path(const node_scratch_settings& settings);

/// Fails, with the end of its output, unless the program ends with status 0.
result<std::string> run_tool(const node_scratch_settings& settings,
                             const std::vector<std::string>& command,
                             std::chrono::milliseconds timeout = std::chrono::minutes{1},
                             const std::stop_token& stop = {});
std::string last_line(std::string_view text);

/// By the genders file. A file that cannot be read is an error.
result<bool> takes_part(const node_scratch_settings& settings, const std::string& hostname);

/// Fails unless the directory is off the root file system, and on the device if one is named.
result<> check_disk(const node_scratch_settings& settings);
/// Looks for the programs, and loads the client's module if need be.
result<> check_client(const node_scratch_settings& settings, scratch_backend kind);

/// Where other nodes reach this one. `hub` is HOST:PORT.
result<std::string> own_address(const node_scratch_settings& settings, const std::string& hub);

/// The mount points of this process, oldest first.
std::vector<std::string> mount_points();
bool is_mounted(const std::string& path);

/// Makes the directory and its parents, and fails if it is a link or if anybody else can write to
/// it.
result<> make_own_directory(const std::string& path, unsigned mode);

struct prepare_options {
  std::string settings_file;
  std::string hostname;
  bool is_dry_run = false;
};

/// `muster-agent prepare`. It prints a line for each thing that it has checked or done.
result<> prepare_node(const prepare_options& options);

std::string host_name();

}  // namespace muster::agent
