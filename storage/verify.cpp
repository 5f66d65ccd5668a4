#include "storage/verify.hpp"

#include "messages/text.hpp"
#include "storage/database.hpp"
#include "storage/keys.hpp"
#include "storage/retention.hpp"

namespace muster::storage {
namespace {

constexpr std::size_t max_faults = 100;

class inspection {
 public:
  explicit inspection(const store& source) : source_{source}, found_{source.latest().seq()} {}

  verdict run() {
    for (const auto part : {&inspection::blocks, &inspection::events, &inspection::records,
                            &inspection::terms, &inspection::times}) {
      try {
        (this->*part)();
      } catch (const read_failure& cause) {
        fault("{}", cause.what());
      }
    }
    return found_;
  }

 private:
  template <class... Args>
  void fault(fmt::format_string<Args...> text, Args&&... args) {
    if (found_.faults.size() < max_faults)
      found_.faults.push_back(fmt::format(text, std::forward<Args>(args)...));
  }

  /// Retention may be at work, so the horizon is read anew.
  bool is_pruned(sequence seq) const { return seq < horizon_of(source_); }

  bool begins_commit(sequence seq) const { return seq < commits_.size() && commits_[seq]; }

  void blocks() { check(data_.db->VerifyChecksum()); }

  void events() {
    commits_.resize(found_.seq + 1);
    sequence last = 0;
    const auto note_gap = [&](sequence next) {
      if (next > last + 1 && !is_pruned(next - 1))
        fault("the events from {} to {} are missing", last + 1, next - 1);
    };
    const auto cursor = data_.scan(data_.events);
    for (cursor->SeekToFirst(); is_within(*cursor, "") && last < found_.seq; cursor->Next()) {
      const auto seq = keys::last_number(cursor->key().ToStringView());
      note_gap(seq);
      last = seq;
      ++found_.events;
      const auto event = decode<value>(cursor->value().ToStringView()).value_or(value{});
      const sequence commit = event["commit"].integer();
      if (event["seq"] != seq || event["type"].text().empty() || commit == 0 || commit > seq ||
          sequence(event["cause"].integer()) >= seq)
        fault("event {} is damaged", seq);
      else if (seq <= found_.seq)
        commits_[commit] = true;
    }
    note_gap(found_.seq + 1);
  }

  void records() {
    const auto cursor = data_.scan(data_.records);
    for (cursor->SeekToFirst(); is_within(*cursor, ""); cursor->Next()) {
      const auto key = cursor->key().ToStringView();
      if (key.size() <= keys::number_size + 2 || key[key.size() - keys::number_size - 1] != '\0') {
        fault("'{}' is no record's key", printable(key));
        continue;
      }
      const auto version = ~keys::last_number(key);
      if (version > found_.seq && version <= source_.latest().seq() + in_flight)
        continue;
      ++found_.versions;
      const auto name = [&] {
        const auto table = key.substr(0, key.find('\0'));
        return printable(fmt::format(
            "{} {}", table,
            key.substr(table.size() + 1, key.size() - table.size() - keys::number_size - 2)));
      };
      if (!cursor->value().empty() && !decode<value>(cursor->value().ToStringView()))
        fault("version {} of the record {} is damaged", version, name());
      if (!begins_commit(version) && !is_pruned(version))
        fault("version {} of the record {} belongs to no commit", version, name());
    }
  }

  void terms() {
    const auto range = keys::about_any("");
    const auto cursor = data_.scan(data_.index);
    for (cursor->Seek(range); is_within(*cursor, range); cursor->Next()) {
      const auto commit = keys::last_number(cursor->key().ToStringView());
      const auto offsets = decode<std::vector<sequence>>(cursor->value().ToStringView());
      if (commit <= found_.seq && (!offsets || (!begins_commit(commit) && !is_pruned(commit))))
        fault("the index of the commit {} is damaged", commit);
    }
  }

  void times() {
    sequence last = 0;
    const auto cursor = data_.scan(data_.index);
    for (cursor->Seek(keys::all_times); is_within(*cursor, keys::all_times); cursor->Next()) {
      const auto seq = cursor->value().size() == keys::number_size
                           ? keys::last_number(cursor->value().ToStringView())
                           : 0;
      if (seq <= last)
        fault("the index of times is out of order after event {}", last);
      last = seq;
    }
    if (last < found_.seq)
      fault("the index of times ends at event {}", last);
  }

  /// More than the events of a batch that is written and not yet shown.
  static constexpr sequence in_flight = 10'000'000;

  const store& source_;
  const database& data_ = source_.data();
  verdict found_;
  /// By the number of a commit's first event.
  std::vector<bool> commits_;
};

}  // namespace

verdict verify(const store& source) {
  return inspection{source}.run();
}

}  // namespace muster::storage
