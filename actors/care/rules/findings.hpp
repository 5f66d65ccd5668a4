// What is wrong with a set-up, and how to mend it: for `musterd --check-config` and `muster
// doctor`.
#pragma once

#include "config/settings.hpp"
#include "runtime/crypto/keyring.hpp"
#include "storage/snapshot.hpp"

namespace muster::care {

enum class severity { fault, warning };
constexpr auto names_of(severity /*tag*/) {
  return name_list("fault", "warning");
}

struct finding {
  severity weight = severity::fault;
  /// A key of muster.toml, or a part of the product.
  std::string subject;
  std::string problem;
  std::string mend;
};

using findings = std::vector<finding>;

struct backup_record {
  static constexpr std::string_view table = "backup";
  static constexpr std::string_view key = "last";

  timestamp time;

  static void fields(auto& self, auto&& field) { field("time", self.time); }
};

/// Looks at this machine's files, programs and addresses. It changes nothing and contacts nobody.
/// Without a data directory in `config`, that is left out.
findings examine_set_up(const settings& config);

/// Whether the listeners' ports are free. Not for a hub that runs, which holds them itself.
findings examine_ports(const settings& config);

/// Whether a musterd has this data directory.
bool is_in_use(const std::string& data_dir);

/// Fails if a new key would lock the hub out of what the store has.
result<> check_key_is_there(const storage::snapshot& view, const std::string& file);

findings examine_store(const storage::snapshot& view, const sealer& secrets, timestamp now);

/// Faults first.
value rows_of(findings found);
/// Two lines for each row.
std::string text_of(const value& rows);
bool has_fault(const value& rows);

/// Tells keys apart, and gives nothing of them away.
std::string fingerprint_of(const crypto::keyring& keys);

}  // namespace muster::care
