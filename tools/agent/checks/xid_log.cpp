#include "tools/agent/checks/xid_log.hpp"

#include <fcntl.h>

#include <array>

#include "messages/text.hpp"
#include "runtime/process/system.hpp"
#include "tools/agent/checks/sources.hpp"

namespace muster::agent {

constexpr std::size_t max_sightings = 4096;

result<xid_log::sightings> xid_log::read(const std::string& kmsg_path, const std::string& boot_id) {
  const std::lock_guard lock{guard_};
  if (!kmsg_) {
    kmsg_ = descriptor{::open(kmsg_path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (!kmsg_)
      return system_fault("read", kmsg_path, errno);
    load(boot_id);
  }

  std::array<char, 1 << 13> block;
  for (;;) {
    const auto count = ::read(kmsg_.get(), block.data(), block.size());
    if (count == 0 || (count < 0 && errno == EAGAIN))
      break;
    // EPIPE says that the ring has passed us, and the next read goes on from its oldest line.
    if (count < 0 && errno != EPIPE && errno != EINTR)
      return system_fault("read", kmsg_path, errno);
    unfinished_.append(block.data(), std::max<ssize_t>(count, 0));
    const auto whole = unfinished_.rfind('\n') + 1;
    for (const auto record : split(std::string_view{unfinished_}.substr(0, whole), '\n'))
      note(record);
    unfinished_.erase(0, whole);
  }
  // A full disk must not hide the error that is in memory. The next read tries again.
  if (!state_dir_.empty() && seen_ != stored_ && store(boot_id))
    stored_ = seen_;
  return seen_;
}

/// 4,1234,56789012,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=...
void xid_log::note(std::string_view record) {
  constexpr std::string_view mark = "NVRM: Xid (";
  const auto start = record.find(mark);
  const auto close = record.find("):", start);
  if (close == record.npos || seen_.size() >= max_sightings)
    return;
  const auto head = split(record.substr(0, record.find(';')), ',');
  const auto time = head.size() > 2 ? parse_unsigned(head[2]) : std::nullopt;
  const auto code = parse_unsigned(trim(split(record.substr(close + 2), ',')[0]));
  const auto gpu = words_of(record.substr(start + mark.size(), close - start - mark.size()));
  if (time && code && !gpu.empty()) {
    auto& last = seen_[{std::string{gpu[0]}, *code}];
    last = std::max(last, *time);
  }
}

void xid_log::load(const std::string& boot_id) {
  const auto text = state_dir_.empty() ? "" : read_whole(state_dir_ + "/xid").value_or("");
  const auto words = words_of(text);
  for (std::size_t at = 1; at + 2 < words.size() && words[0] == boot_id; at += 3)
    seen_[{std::string{words[at]}, parse_unsigned(words[at + 1]).value_or(0)}] =
        parse_unsigned(words[at + 2]).value_or(0);
}

result<> xid_log::store(const std::string& boot_id) const {
  auto text = boot_id + "\n";
  for (const auto& [what, time] : seen_)
    text += fmt::format("{} {} {}\n", what.first, what.second, time);
  return write_atomically(state_dir_ + "/xid", text, 0600);
}

}  // namespace muster::agent
