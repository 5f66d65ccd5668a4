#include "runtime/http/connection_caches.hpp"

#include <algorithm>

#include <curl/curl.h>

namespace muster::http {

connection_caches::share connection_caches::share_for(std::string_view origin) {
  auto& chosen = by_origin_[std::string{origin}];
  if (chosen == nullptr) {
    if (caches_.empty() || caches_.back()->origins.size() == origins_per_cache)
      make_room();
    chosen = caches_.back().get();
    chosen->origins.emplace_back(origin);
  }
  chosen->last_use = ++uses_;
  return chosen->handle;
}

void connection_caches::make_room() {
  if (caches_.size() == max_caches_) {
    const auto oldest = std::ranges::min_element(caches_, {}, &cache::last_use);
    for (const auto& origin : (*oldest)->origins)
      by_origin_.erase(origin);
    caches_.erase(oldest);
  }
  const share handle{curl_share_init(), curl_share_cleanup};
  curl_share_setopt(handle.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
  caches_.push_back(std::make_unique<cache>(handle));
}

void connection_caches::clear() {
  by_origin_.clear();
  caches_.clear();
}

}  // namespace muster::http
