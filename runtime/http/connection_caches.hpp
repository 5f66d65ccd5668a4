// Where libcurl keeps idle connections: many small caches, each for a few origins.
//
// libcurl goes through a whole cache after every request, and a cache keeps an entry for every
// origin that it has ever evicted. One large or long-lived cache would therefore make each request
// cost time in proportion to the size of the machine.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace muster::http {

class connection_caches {
 public:
  static constexpr std::size_t origins_per_cache = 16;

  /// A CURLSH. It closes its connections when the last transfer that uses it lets go.
  using share = std::shared_ptr<void>;

  explicit connection_caches(std::size_t origins)
      : max_caches_{std::max<std::size_t>(1, origins / origins_per_cache)} {}

  /// A new origin may push out the cache that has been unused longest.
  share share_for(std::string_view origin);
  void clear();

 private:
  struct cache {
    share handle;
    std::vector<std::string> origins;
    std::uint64_t last_use = 0;
  };

  void make_room();

  std::size_t max_caches_;
  /// The last one takes new origins.
  std::vector<std::unique_ptr<cache>> caches_;
  std::unordered_map<std::string, cache*> by_origin_;
  std::uint64_t uses_ = 0;
};

}  // namespace muster::http
