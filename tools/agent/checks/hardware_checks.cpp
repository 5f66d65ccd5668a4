// Processors, memory and network ports.
#include <algorithm>
#include <array>
#include <cmath>

#include "tools/agent/checks/adapters.hpp"
#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

constexpr double usual_least_free_mb = 100;
/// Less than one of 32 modules, with what the kernel takes for its table of pages.
constexpr double usual_reserved_percent = 3;
constexpr double most_fixed_reserve_kb = 1024 * 1024;

finding cpuinfo(const probe& at) {
  const auto& cpus = at.view->cpus();
  const std::array<std::pair<unsigned, std::string_view>, 3> counts{
      {{cpus.sockets, "socket"}, {cpus.cores, "core"}, {cpus.threads, "thread"}}};
  std::vector<std::string> observed;
  std::vector<std::string> expected;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const auto& [count, noun] = counts[index];
    const auto wanted = parse_number(at.call.operand(index));
    observed.push_back(counted(count, noun));
    if (wanted && *wanted != count)
      return judged(false, observed.back(), at.call.operand(index));
    expected.push_back(wanted ? observed.back() : fmt::format("any {}s", noun));
  }
  return judged(true, join(observed, ", "), join(expected, ", "));
}

finding total_within(const probe& at, double kb, std::string_view what) {
  const auto least = *parse_size(at.call.operand(0));
  const auto most = parse_size(at.call.operand(1));
  const auto slack = at.call.operand(2);
  const auto percent = parse_percent(slack);
  const auto fudge = percent ? std::floor(*percent * kb / 100) : parse_size(slack).value_or(0);
  const auto range = !most            ? "at least " + size_text(least)
                     : least == *most ? size_text(least)
                                      : fmt::format("{} to {}", size_text(least), size_text(*most));
  // Rounding must not make a miss look like a hit.
  const bool looks_equal =
      size_text(kb) == size_text(least) || (most && size_text(kb) == size_text(*most));
  return judged(
      kb + fudge >= least && (!most || kb - fudge <= *most),
      fmt::format("{} of {}", looks_equal && fudge == 0 ? fmt::format("{} kB", kb) : size_text(kb),
                  what),
      slack.empty() ? range : fmt::format("{} within {}", range, slack));
}

finding enough_free(const probe& at, double kb, std::string_view what) {
  const auto least = *parse_size(at.call.operand(0));
  return judged(kb >= least, fmt::format("{} of {} free", size_text(kb), what), size_text(least));
}

bool has_interface(const probe& at) {
  const auto wanted = at.pattern(at.call.operand(0));
  return std::ranges::any_of(split(must(at.view->file("/proc/net/dev")), '\n'), [&](auto line) {
    return line.contains(':') && wanted(std::string{trim(line.substr(0, line.find(':')))});
  });
}

finding ethernet(const probe& at) {
  const bool is_there = has_interface(at);
  return judged(is_there, at.call.operand(0) + (is_there ? " is there" : " is missing"),
                "the interface");
}

finding myrinet(const probe& at) {
  if (!has_interface(at))
    return ethernet(at);
  const bool is_loaded = ("\n" + at.view->text("/proc/modules")).contains("\ngm ");
  return judged(is_loaded, is_loaded ? "gm is loaded" : "gm is not loaded", "the module");
}

finding infiniband(const probe& at) {
  const auto rate = at.call.operand(0);
  const auto named = at.call.operand(1);
  const auto wanted = fmt::format("ACTIVE LinkUp{}", rate.empty() ? "" : " at " + rate + " Gb/s");
  if (!exists(at.view->path("/sys/class/infiniband_mad/abi_version")))
    return judged(false, "the driver ib_umad is not loaded", "a port " + wanted);
  std::vector<std::string> others;
  for (const auto& device : at.view->folder("/sys/class/infiniband"))
    for (const auto& port : at.view->folder("/sys/class/infiniband/" + device + "/ports")) {
      const auto name = fmt::format("{}:{}", device, port);
      if (!named.empty() && named != name && named != device)
        continue;
      const auto folder = fmt::format("/sys/class/infiniband/{}/ports/{}/", device, port);
      const auto word = [&](const char* file, std::size_t index) {
        const auto& text = at.view->file(folder + file);
        const auto words = text ? arguments_in(*text) : std::vector<std::string>{};
        return index < words.size() ? words[index] : "unknown";
      };
      const auto state = word("state", 1) + " " + word("phys_state", 1);
      others.push_back(fmt::format("{} is {} at {} Gb/s", name, state, word("rate", 0)));
      if (state == "ACTIVE LinkUp" && (rate.empty() || rate == word("rate", 0)))
        return judged(true, others.back(), wanted);
    }
  return judged(false, others.empty() ? std::string{trim("no port " + named)} : some_of(others),
                wanted);
}

/// With no hub to name the jobs, they are known by their steps: "slurmstepd: [7.batch]".
bool is_busy(const probe& at) {
  if (at.view->node->twin == 0)
    return at.view->is_busy();
  return std::ranges::any_of(at.view->processes().users, [&](const auto& one) {
    if (!one->status().is_alive || !one->status().name.starts_with("slurmstepd"))
      return false;
    const auto title = split(one->command_line(), '[');
    const auto id = split(title.back(), '.')[0];
    return parse_unsigned(id) &&
           std::ranges::count(at.view->request.ended_jobs, id, &job_on_node::id) == 0;
  });
}

finding memory(const probe& at) {
  const auto least = parse_number(at.call.operand(0)).value_or(usual_least_free_mb);
  const auto free = std::floor(at.view->memory_kb("MemAvailable") / 1024);
  const bool is_excused = free < least && is_busy(at);
  return judged(free >= least || is_excused,
                fmt::format("{} MB free{}", free, is_excused ? " while a job runs" : ""),
                fmt::format("{}", least));
}

/// What is free in blocks of at least this size, by /proc/buddyinfo.
double contiguous_kb(const probe& at, double block_kb) {
  constexpr std::size_t first_count = 4;
  double total = 0;
  for (const auto line : split(must(at.view->file("/proc/buddyinfo")), '\n')) {
    const auto words = words_of(line);
    double size = ::getpagesize() / 1024.0;
    for (auto index = first_count; index < words.size(); ++index, size *= 2)
      total += size >= block_kb ? size * parse_number(words[index]).value_or(0) : 0;
  }
  return total;
}

finding hugepages(const probe& at) {
  const auto least = parse_number(at.call.operand(0));
  if (!least && !must(at.view->file("/proc/meminfo")).contains("HugePages_Total"))
    return not_applicable();
  const auto free = at.view->memory_kb("HugePages_Free") - at.view->memory_kb("HugePages_Rsvd");
  if (!least) {
    const auto total = at.view->memory_kb("HugePages_Total");
    return judged(free >= total || is_busy(at),
                  fmt::format("{} of {} huge pages free", free, total), "all");
  }
  const auto page_kb = at.view->memory_kb("Hugepagesize");
  const auto mb = std::floor((free * page_kb + contiguous_kb(at, page_kb)) / 1024);
  return judged(mb >= *least || is_busy(at), fmt::format("{} MB free in huge pages", mb),
                at.call.operand(0));
}

finding inventory(const probe& at) {
  const auto& listed = at.view->request;
  if (listed.sockets == 0 && listed.cores == 0 && listed.memory_mib == 0)
    return not_applicable();
  std::array<std::vector<std::string>, 2> observed;
  std::array<std::vector<std::string>, 2> expected;
  const auto compare = [&](bool holds, std::string seen, std::string wanted) {
    observed[holds ? 1 : 0].push_back(std::move(seen));
    expected[holds ? 1 : 0].push_back(std::move(wanted));
  };
  const auto count = [&](unsigned seen, unsigned wanted, std::string_view noun) {
    compare(seen >= wanted, counted(seen, noun), counted(wanted, noun));
  };
  if (listed.sockets > 0 && at.view->cpus().online_cores > 0)
    count(at.view->cpus().sockets, listed.sockets, "socket");
  if (listed.cores > 0) {
    const auto& cpus = at.view->cpus();
    count(cpus.online_cores > 0 ? cpus.online_cores : cpus.cores, listed.cores, "core");
  }
  if (listed.memory_mib > 0) {
    const auto given = at.call.operand(0);
    const auto percent =
        parse_percent(given).value_or(parse_number(given).value_or(usual_reserved_percent));
    const auto wanted = static_cast<double>(listed.memory_mib) * 1024;
    const auto seen = at.view->memory_kb("MemTotal");
    const auto reserved = wanted * percent / 100 + std::min(most_fixed_reserve_kb, wanted / 5);
    // In whole GB, since nodes of one kind differ by a few MB.
    compare(seen + reserved >= wanted, fmt::format("{:.0f} GB", seen / 1024 / 1024),
            size_text(wanted));
  }
  const std::size_t side = observed[0].empty() ? 1 : 0;
  return judged(side == 1, "the OS sees " + join(observed[side], " and "),
                "the BMC's " + join(expected[side], " and "));
}

double ram(const probe& at) {
  return at.view->memory_kb("MemTotal");
}
double swap(const probe& at) {
  return at.view->memory_kb("SwapTotal");
}
double free_swap(const probe& at) {
  return at.view->memory_kb("SwapFree");
}

constexpr auto table = std::to_array<native_check>({
    {"Memory", memory},
    {"Hugepages", hugepages},
    {"Inventory", inventory},
    {"Adapters", check_adapters},
    {"check_hw_cpuinfo", cpuinfo},
    {"check_hw_eth", ethernet},
    {"check_hw_gm", myrinet},
    {"check_hw_ib", infiniband},
    {"check_hw_physmem", [](const probe& at) { return total_within(at, ram(at), "RAM"); }},
    {"check_hw_swap", [](const probe& at) { return total_within(at, swap(at), "swap"); }},
    {"check_hw_mem",
     [](const probe& at) { return total_within(at, ram(at) + swap(at), "RAM and swap"); }},
    {"check_hw_physmem_free",
     [](const probe& at) { return enough_free(at, at.view->free_memory_kb(), "RAM"); }},
    {"check_hw_swap_free", [](const probe& at) { return enough_free(at, free_swap(at), "swap"); }},
    {"check_hw_mem_free",
     [](const probe& at) {
       return enough_free(at, at.view->free_memory_kb() + free_swap(at), "RAM and swap");
     }},
});

}  // namespace

native_checks hardware_checks() {
  return table;
}

}  // namespace muster::agent
