// zstd, for the files that the command line reads and writes.
#pragma once

#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace muster::cli {

result<std::string> compress(std::string_view bytes);

/// What is not in zstd's format comes back as it is. Fails beyond `max_bytes`.
result<std::string> decompress(std::string bytes, std::size_t max_bytes);

}  // namespace muster::cli
