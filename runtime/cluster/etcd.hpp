// As much of etcd's v3 API as leadership needs, through its JSON gateway. Every call blocks, and
// tries each endpoint in turn. Any thread may call it.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <vector>

#include "messages/value.hpp"

namespace muster::cluster {

class etcd {
 public:
  struct entry {
    std::string content;
    /// Of its last change; 0 if there is no such key.
    std::int64_t revision = 0;
  };
  struct change {
    std::string key;
    std::string content;
    /// The key goes with this lease. Empty for none.
    std::string lease;
  };

  /// `patience` is for each endpoint.
  etcd(std::vector<std::string> urls, std::string ca_file, std::chrono::milliseconds patience)
      : urls_{std::move(urls)}, ca_file_{std::move(ca_file)}, patience_{patience} {}

  /// All as of one moment, which a quorum has confirmed.
  result<std::vector<entry>> read(const std::vector<std::string>& keys) const;
  /// Returns false, and changes nothing, unless each key has the revision that is expected.
  result<bool> write(const std::map<std::string, std::int64_t>& expected,
                     const std::vector<change>& changes) const;

  result<std::string> grant(std::chrono::seconds length) const;
  /// Returns false if the lease has run out.
  result<bool> renew(const std::string& lease) const;
  result<> revoke(const std::string& lease) const;

 private:
  result<value> call(std::string_view path, const value& body) const {
    return call(path, body, patience_);
  }
  result<value> call(std::string_view path, const value& body,
                     std::chrono::milliseconds patience) const;

  std::vector<std::string> urls_;
  std::string ca_file_;
  std::chrono::milliseconds patience_;
  mutable std::atomic<std::size_t> preferred_ = 0;
};

}  // namespace muster::cluster
