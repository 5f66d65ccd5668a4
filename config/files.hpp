// Reads the files that users write, in whatever encoding their editor chose.
#pragma once

#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace muster {

/// Also reads pipes. Fails beyond `max_bytes`.
result<std::string> read_file(const std::string& path, std::size_t max_bytes);

/// Turns UTF-8, UTF-16 or Windows-1252, with any line ends and byte order mark, into UTF-8 with
/// line feeds. Fails for what is not text.
result<std::string> decode_text(std::string_view bytes);

}  // namespace muster
