// Space and inodes, counted as `df` counts them.
#include <algorithm>
#include <array>
#include <cmath>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

enum class measure { space, inodes };
enum class question { free, used, total };

struct usage {
  double total = 0;
  double used = 0;
  double free = 0;

  double used_percent() const {
    return used + free > 0 ? std::ceil(used * 100 / (used + free)) : 0;
  }
};

usage usage_of(const struct statvfs& found, measure what) {
  const auto number = [](auto count) { return static_cast<double>(count); };
  if (what == measure::inodes)
    return {number(found.f_files), number(found.f_files) - number(found.f_ffree),
            number(found.f_ffree)};
  const auto kb = number(found.f_frsize) / 1024;
  return {number(found.f_blocks) * kb, (number(found.f_blocks) - number(found.f_bfree)) * kb,
          number(found.f_bavail) * kb};
}

/// The mount that a device or a folder belongs to, found without touching either.
const mount* mount_for(const std::vector<mount>& mounts, std::string_view name) {
  if (const auto found = std::ranges::find(mounts, name, &mount::source);
      found != mounts.end() && !mount_on(mounts, name))
    return &*found;
  while (name.contains('/') && mount_on(mounts, name) == nullptr && name != "/")
    name = name.substr(0, std::max<std::size_t>(name.rfind('/'), 1));
  return mount_on(mounts, name);
}

template <measure What, question Asked>
finding check(const probe& at) {
  constexpr bool is_space = What == measure::space;
  const auto name = at.call.operand(0);
  const auto* home = mount_for(at.view->mounts(), name);
  const auto flags = arguments_in(at.variable(is_space ? "DF_FLAGS" : "DFI_FLAGS"));
  const auto keeps_local = [](const std::string& flag) {
    return flag == "--local" ||
           (flag.starts_with('-') && !flag.starts_with("--") && flag.contains('l'));
  };
  if (home != nullptr && home->is_remote() && std::ranges::any_of(flags, keeps_local))
    return not_applicable();
  const bool is_device = home != nullptr && home->source == name;
  const auto seen = usage_of(must(at.view->space(is_device ? home->folder : name)), What);
  const auto limit = at.call.operand(1);
  if (seen.total == 0)
    return judged(true, name + " keeps no such count", limit);

  const auto amount = [&](std::size_t index) {
    return (is_space ? parse_size : parse_count)(at.call.operand(index));
  };
  const auto text = [](double count) {
    return is_space ? size_text(count) : fmt::format("{} inodes", count);
  };
  const auto has = [&](const std::string& much, std::string_view how) {
    return fmt::format("{} has {} {}", name, much, how);
  };
  const auto share = [](double percent) {
    return fmt::format("{}%{}", percent, is_space ? "" : " of its inodes");
  };
  const auto percent = parse_percent(limit);
  if (Asked == question::total) {
    const auto least = amount(1).value_or(0);
    return judged(seen.total >= least && seen.total <= amount(2).value_or(seen.total),
                  has(text(seen.total), "in all"),
                  amount(2) ? fmt::format("{} to {}", text(least), text(*amount(2)))
                            : "at least " + text(least));
  }
  if (limit.empty())
    return judged(true, has(text(seen.free), "free"), "anything");
  if (Asked == question::free)
    return percent
               ? judged(100 - seen.used_percent() >= *percent,
                        has(share(100 - seen.used_percent()), "free"), limit)
               : judged(seen.free >= *amount(1), has(text(seen.free), "free"), text(*amount(1)));
  const auto used = percent ? seen.used_percent() : seen.used;
  const auto most = percent ? *percent : *amount(1);
  return judged(used < most, has(percent ? share(used) : text(used), "used"),
                "under " + (percent ? limit : text(most)));
}

constexpr auto table = std::to_array<native_check>({
    {"check_fs_free", check<measure::space, question::free>},
    {"check_fs_used", check<measure::space, question::used>},
    {"check_fs_size", check<measure::space, question::total>},
    {"check_fs_ifree", check<measure::inodes, question::free>},
    {"check_fs_iused", check<measure::inodes, question::used>},
    {"check_fs_inodes", check<measure::inodes, question::total>},
});

}  // namespace

native_checks filesystem_checks() {
  return table;
}

}  // namespace muster::agent
