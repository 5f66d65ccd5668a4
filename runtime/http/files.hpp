// Answers GET and HEAD for a file that never changes, with ranges and conditions.
#pragma once

#include <string>

#include "runtime/http/server.hpp"

namespace muster::http {

struct served_file {
  std::string path;
  /// A file of another size is damaged, and is not sent.
  std::uint64_t size = 0;
  /// Names the content. Without quotes.
  std::string tag;
};

/// Takes one range of bytes. A request for several gets the whole file, as HTTP allows. Fails,
/// without responding, if the file cannot be read.
result<> send_file(const http_request& request, const served_file& file,
                   const file_responder& respond);

}  // namespace muster::http
