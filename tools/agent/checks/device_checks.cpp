// Accelerators, memory errors and the firmware's tables.
#include <algorithm>
#include <array>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

constexpr double seconds_a_day = 86'400;
constexpr double usual_corrected_errors_a_day = 1000;
constexpr auto usual_xid_window = "7200";
constexpr auto usual_xid_codes = "48,56-58,62-65,68,69,73,74,79-81,92,119,120";

/// Graphics of NVIDIA and AMD, and anybody's processing accelerator.
bool is_accelerator(const probe& at, const std::string& device) {
  const auto kind = at.view->text(device + "/class");
  if (!kind.starts_with("0x03"))
    return kind.starts_with("0x12");
  const auto vendor = at.view->text(device + "/vendor");
  return vendor == "0x10de" || vendor == "0x1002";
}

finding accelerator(const probe& at) {
  const auto wanted = parse_number(at.call.operand(0));
  std::uint64_t count = 0;
  std::vector<std::string> faults;
  for (const auto& name : at.view->folder("/sys/bus/pci/devices")) {
    const auto device = "/sys/bus/pci/devices/" + name;
    if (!is_accelerator(at, device))
      continue;
    ++count;
    if (must(at.view->file(device + "/config")).starts_with("\xff\xff\xff\xff"))
      faults.push_back(name + " has fallen off the bus");
    else if (!exists(at.view->path(device + "/driver")))
      faults.push_back(name + " has no driver");
  }
  if (!faults.empty())
    return judged(false, some_of(faults), "working accelerators");
  if (!wanted && count == 0)
    return not_applicable();
  return judged(!wanted || *wanted == static_cast<double>(count), counted(count, "accelerator"),
                wanted ? at.call.operand(0) : "working accelerators");
}

finding ecc(const probe& at) {
  const auto most_corrected =
      parse_number(at.call.operand(0)).value_or(usual_corrected_errors_a_day);
  const auto most_uncorrected = parse_number(at.call.operand(1)).value_or(0);
  auto controllers = at.view->folder("/sys/devices/system/edac/mc");
  std::erase_if(controllers, [](const auto& name) { return !name.starts_with("mc"); });
  if (controllers.empty())
    return not_applicable();
  double corrected = 0;
  double uncorrected = 0;
  for (const auto& name : controllers) {
    const auto count = [&](std::string_view file) {
      return at.view->number(fmt::format("/sys/devices/system/edac/mc/{}/{}", name, file));
    };
    uncorrected += count("ue_count");
    if (const auto errors = count("ce_count"); errors > 0)
      corrected += errors / std::max(1.0, count("seconds_since_reset") / seconds_a_day);
  }
  if (uncorrected > most_uncorrected)
    return judged(false,
                  counted(static_cast<std::uint64_t>(uncorrected), "uncorrected memory error"),
                  fmt::format("at most {}", most_uncorrected));
  return judged(corrected <= most_corrected,
                fmt::format("{:.0f} corrected memory errors a day", corrected),
                fmt::format("at most {}", most_corrected));
}

finding xid(const probe& at) {
  if (!exists(at.view->path("/proc/driver/nvidia")) && !exists(at.view->path("/dev/nvidiactl")))
    return not_applicable();
  const auto list = [&](char letter, std::string_view otherwise) {
    return must(match_string::parse("{x[" + at.call.option(letter, otherwise) + "]}"));
  };
  const auto is_fatal = list('c', usual_xid_codes);
  const auto is_ignored = list('i', "0");
  const auto window = at.call.option('w', usual_xid_window);
  const auto since = at.view->number("/proc/uptime") - *parse_number(window);
  const auto seen = at.view->node->xids.read(at.view->path("/dev/kmsg"),
                                             at.view->text("/proc/sys/kernel/random/boot_id"));
  if (!seen) {
    auto found = unknown(seen.error().message);
    // That the log is closed to users says nothing about the node.
    found.only_logs = seen.error().kind == error_kind::forbidden && ::geteuid() != 0;
    return found;
  }
  std::vector<std::string> errors;
  for (const auto& [what, microseconds] : *seen)
    if (const auto code = fmt::format("x{}", what.second);
        static_cast<double>(microseconds) / 1e6 >= since && is_fatal(code) && !is_ignored(code))
      errors.push_back(fmt::format("Xid {} on {}", what.second, what.first));
  return judged(errors.empty(), errors.empty() ? "no Xid error" : some_of(errors),
                fmt::format("none in {} s", window));
}

const std::string& dmi_text(const probe& at) {
  return must(at.view->outputs.get("dmidecode", [&]() -> result<std::string> {
    auto ended = at.run({"dmidecode"});
    if (ended.status != 0 || !ended.output.contains("\nHandle "))
      return fail("dmidecode shows no table, with {}", failure_text(ended));
    return std::move(ended.output);
  }));
}

finding match_among(const probe& at, const std::vector<std::string>& lines) {
  const auto& text = at.call.operands[0];
  const bool is_wanted = !at.call.has('!') && !at.call.has('n');
  const auto found = std::ranges::find_if(lines, at.pattern(text));
  return judged((found != lines.end()) == is_wanted,
                found == lines.end() ? "no such DMI line" : *found,
                (is_wanted ? "" : "none like ") + text);
}

/// Flattens each line into "Section: Field: value".
finding dmi_match(const probe& at) {
  const auto handles = arguments_in(at.call.option('h'));
  const auto type = at.call.option('t');
  std::vector<std::string> lines;
  std::vector<std::string> head;
  std::vector<std::string> headings;
  for (const auto line : split(dmi_text(at), '\n')) {
    if (line.starts_with("Handle ")) {
      // Handle 0x0001, DMI type 1, 27 bytes
      head = arguments_in(line);
      head.resize(5);
      std::erase(head[1], ',');
      std::erase(head[4], ',');
      continue;
    }
    const auto depth = line.find_first_not_of('\t');
    if (head.empty() || depth == line.npos)
      continue;
    headings.resize(std::min(depth, headings.size()));
    headings.emplace_back(trim(line));
    const auto is_it = [&](const auto& one) {
      return parse_integer(one) == parse_integer(head[1]);
    };
    if (depth > 0 && (handles.empty() || std::ranges::any_of(handles, is_it)) &&
        (type.empty() || type == head[4] || type + ":" == headings[0]))
      lines.push_back(join(headings, " "));
    if (!headings.back().ends_with(':'))
      headings.back() += ':';
  }
  if (lines.empty())
    return judged(false, "no DMI entry of that handle and type", at.call.operands[0]);
  return match_among(at, lines);
}

finding dmi_raw_match(const probe& at) {
  const auto lines = split(dmi_text(at), '\n');
  return match_among(at, {lines.begin(), lines.end()});
}

constexpr auto table = std::to_array<native_check>({
    {"Accelerator", accelerator},
    {"Ecc", ecc},
    {"Xid", xid},
    {"check_dmi_data_match", dmi_match},
    {"check_dmi_raw_data_match", dmi_raw_match},
});

}  // namespace

native_checks device_checks() {
  return table;
}

}  // namespace muster::agent
