#include "actors/fabric/programs.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "config/files.hpp"
#include "messages/codec.hpp"
#include "runtime/process/command.hpp"
#include "runtime/process/system.hpp"

namespace muster::fabric {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_report_bytes = std::size_t{1} << 30U;
constexpr std::size_t max_partition_bytes = 256 << 20;
constexpr std::size_t max_word_bytes = 64;

/// Beside this program, or else in PATH.
std::string sweep_program() {
  std::error_code ignored;
  const auto sibling = fs::read_symlink("/proc/self/exe", ignored).replace_filename("muster-sweep");
  return fs::exists(sibling, ignored) ? sibling : "muster-sweep";
}

std::string last_line_of(std::string_view output) {
  output = trim(output);
  return printable(output.substr(output.rfind('\n') + 1).substr(0, 200));
}

result<std::string> partition_text(const subnet_settings& where) {
  if (::access(where.partitions.c_str(), F_OK) != 0 && errno == ENOENT)
    return "";
  const auto bytes = read_file(where.partitions, max_partition_bytes);
  auto text = bytes ? decode_text(*bytes) : bytes;
  return text || !bytes ? text : fail("{}: {}", where.partitions, text.error().message);
}

/// Ids are used again, so the process must be an OpenSM.
result<pid_t> manager_pid(const subnet_settings& where) {
  const auto text = read_file(where.pid_file, max_word_bytes);
  if (!text)
    return fail(error_kind::unavailable, "{}", text.error().message);
  const auto pid = parse_unsigned(trim(*text)).value_or(0);
  if (!read_file(fmt::format("/proc/{}/comm", pid), max_word_bytes)
           .value_or("")
           .starts_with("opensm"))
    return fail(error_kind::unavailable, "{} names no OpenSM that runs", where.pid_file);
  if (::kill(static_cast<pid_t>(pid), 0) != 0)
    return fail(error_kind::unavailable, "cannot signal OpenSM: {}", std::strerror(errno));
  return static_cast<pid_t>(pid);
}

fs::path real_file(const subnet_settings& where) {
  std::error_code ignored;
  return fs::weakly_canonical(where.partitions, ignored);
}

}  // namespace

sweep_report run_sweep(const subnet_settings& where, const sweep_order& order,
                       std::chrono::microseconds timeout, const std::stop_token& stop) {
  auto arguments = where.wrapper;
  arguments.push_back(sweep_program());
  const auto ended =
      run_command(arguments, {.timeout = std::chrono::ceil<std::chrono::milliseconds>(timeout),
                              .max_output = max_report_bytes,
                              .stop = stop,
                              .input = encode(order)});
  if (!ended)
    return {ended.error().message};
  if (ended->timed_out)
    return {"muster-sweep took longer than fabric.timeout, and was ended"};
  if (ended->truncated)
    return {fmt::format("muster-sweep has printed more than {} bytes", max_report_bytes)};
  std::string_view output = ended->output;
  const auto start = output.find(report_mark);
  if (ended->status != 0 || start == output.npos)
    return {fmt::format("muster-sweep ended with status {}: {}", ended->status,
                        last_line_of(output.substr(0, start)))};
  output.remove_prefix(start + report_mark.size());
  auto report = decode<sweep_report>(output.substr(0, output.rfind(report_mark)));
  if (!report)
    return {"the report of muster-sweep cannot be read: " + report.error().message};
  report->found.sort();
  return std::move(*report);
}

result<partition_file> load_partition_file(const subnet_settings& where) {
  const auto text = partition_text(where);
  return text ? read_partition_file(*text, where.partitions) : pass(text);
}

result<> check_manager_access(const subnet_settings& where) {
  if (where.reload.empty() && where.pid_file.empty())
    return fail(
        error_kind::conflict,
        "OpenSM of the subnet {} cannot be told to reload: set fabric.pid_file or fabric.reload",
        where.name);
  if (::access(real_file(where).parent_path().c_str(), W_OK) != 0)
    return fail(error_kind::unavailable, "cannot write {}: {}", where.partitions,
                std::strerror(errno));
  const auto pid = where.reload.empty() ? manager_pid(where) : 0;
  return pid ? result<>{} : pass(pid);
}

result<bool> save_partitions(const subnet_settings& where, const std::vector<partition>& ours,
                             const subnet& net) {
  const auto before = partition_text(where);
  const auto old = before ? read_partition_file(*before, where.partitions) : pass(before);
  if (!old)
    return pass(old);
  const auto after = write_partition_file(*old, ours, net);
  if (after == *before)
    return false;
  struct stat known{};
  const auto mode = ::stat(where.partitions.c_str(), &known) == 0 ? known.st_mode & 0777U : 0644U;
  const auto written = write_atomically(real_file(where), after, mode);
  return written ? result<bool>{true} : pass(written);
}

result<> reload_manager(const subnet_settings& where, const std::stop_token& stop) {
  if (where.reload.empty()) {
    const auto pid = manager_pid(where);
    if (pid)
      ::kill(*pid, SIGHUP);
    return pid ? result<>{} : pass(pid);
  }
  const auto ended = run_command(where.reload, {.stop = stop});
  if (ended && ended->status != 0)
    return fail(error_kind::unavailable, "{} ended with status {}: {}", where.reload[0],
                ended->status, last_line_of(ended->output));
  return ended ? result<>{} : pass(ended);
}

}  // namespace muster::fabric
