// SHA-256 of what comes in pieces.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "messages/error.hpp"

struct evp_md_ctx_st;

namespace muster::artifacts {

class sha256 {
 public:
  sha256();
  void add(std::string_view piece);
  /// In lower-case hex. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

/// `goes_on` hears how many bytes have been read, and may end the reading with an error.
result<std::string> digest_of_file(const std::string& path,
                                   const std::function<bool(std::uint64_t)>& goes_on);

}  // namespace muster::artifacts
