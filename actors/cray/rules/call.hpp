// A request to one of Cray's APIs as the rules see it, and their answer.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/support/lent_rules.hpp"
#include "config/cray_settings.hpp"
#include "messages/access.hpp"
#include "storage/lock_table.hpp"

namespace muster::cray {

using storage::snapshot;
using storage::transaction;
using texts = std::vector<std::string>;

struct sls_state;

/// What the rules need of the running hub.
struct surroundings {
  const lent_rules& lent;
  const cray_settings& config;
  sealer secrets;
  /// With the site's chunk, stagger and grace time.
  power_order usual_order;
  std::function<storage::own_host()> own_host;
  std::function<bool()> takes_changes;
  /// The plan as SLS shows it, for the last revision that was asked for.
  mutable std::atomic<std::shared_ptr<const sls_state>> sls;
};

struct call {
  const surroundings& hub;
  std::string who;
  role rights = role::viewer;
  timestamp now;
  /// What stands in the path for each * of the route.
  texts ids;
  /// A list of texts for each name, so that it reads as the body of a POST query does.
  value query;
  value body;
  /// In the place of `body`, on a route that takes a file.
  std::string upload;
  std::string content_type;
};

struct answer {
  unsigned status = 200;
  std::string body;
  std::string location;
  /// State changes that were left out because the rules forbid them.
  std::size_t forbidden = 0;
};

using reply = result<answer>;

answer json(const value& content, unsigned status = 200);
inline answer no_content() {
  return {.status = 204};
}
/// As in {"code": 0, "message": "..."}.
answer message(std::string_view text);
/// Fails for 0, as HSM does.
reply deleted(std::size_t count);
/// Status 201, with a list of these paths under /hsm/v2.
answer created(const texts& paths);

/// Reads an object as Go does: keys match in any case, and null is as good as missing. A member of
/// the wrong type reads as missing, and `check` names the first such fault.
class form {
 public:
  explicit form(const value& object);

  const value& operator[](std::string_view key) const;
  bool has(std::string_view key) const { return !(*this)[key].is_null(); }
  const std::string& text(std::string_view key);
  std::optional<bool> flag(std::string_view key);
  /// Also takes digits in quotes.
  std::optional<std::int64_t> number(std::string_view key);
  const value::array& list(std::string_view key);
  /// A list, or one item in its place. Numbers and booleans become texts.
  texts words(std::string_view key);
  /// In normal form.
  std::string xname(std::string_view key);
  /// Likewise, in the order of their bytes and each once.
  texts xnames(std::string_view key);
  /// RFC 3339.
  std::optional<timestamp> time(std::string_view key);

  template <class T>
  T take(result<T> read) {
    if (!read && fault_)
      fault_ = pass(read);
    return std::move(read).value_or(T{});
  }
  void refuse(std::string_view key, std::string_view wanted);
  const result<>& check() const { return fault_; }

 private:
  const value& object_;
  result<> fault_;
};

/// Whether `text` is one of `wanted` in any case, or nothing is wanted.
bool is_among(const texts& wanted, std::string_view text);

/// The xname that a path names. Text that is no xname names nothing.
result<std::string> xname_in(const call& asked);

/// The times of commits, each read once.
class commit_times {
 public:
  explicit commit_times(const snapshot& view) : view_{view} {}

  /// For a commit of which retention has left no event, the time of the next that it has left.
  timestamp of(sequence version);
  timestamp of(std::string_view table, std::string_view key);

 private:
  const snapshot& view_;
  std::unordered_map<sequence, timestamp> known_;
};

/// RFC 3339 without a fraction.
std::string in_seconds(timestamp time);
std::string random_uuid();

}  // namespace muster::cray
