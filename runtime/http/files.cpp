#include "runtime/http/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "messages/text.hpp"

namespace muster::http {
namespace {

struct byte_range {
  std::uint64_t offset = 0;
  /// 0 if the range lies beyond the file.
  std::uint64_t length = 0;
};

std::string_view header(const http_request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view{} : found->second;
}

/// Nothing for a header that is to be ignored.
std::optional<byte_range> range_in(std::string_view text, std::uint64_t size) {
  constexpr std::string_view unit = "bytes=";
  if (!equal_ignoring_case(text.substr(0, unit.size()), unit))
    return std::nullopt;
  const auto ends = split(trim(text.substr(unit.size())), '-');
  if (ends.size() != 2)
    return std::nullopt;
  const auto first = parse_unsigned(ends[0]);
  const auto last = parse_unsigned(ends[1]);
  if (ends[0].empty() && last)
    return byte_range{size - std::min(*last, size), std::min(*last, size)};
  if (!first || (!ends[1].empty() && (!last || *last < *first)))
    return std::nullopt;
  if (*first >= size)
    return byte_range{};
  return byte_range{*first, std::min(last.value_or(size), size - 1) - *first + 1};
}

result<std::shared_ptr<const int>> open_file(const served_file& file) {
  const int opened = ::open(file.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0)
    return fail(error_kind::unavailable, "cannot open its file: {}", std::strerror(errno));
  std::shared_ptr<const int> descriptor{new int{opened}, [](const int* number) {
                                          ::close(*number);
                                          delete number;
                                        }};
  struct stat status{};
  if (::fstat(opened, &status) != 0 || std::cmp_not_equal(status.st_size, file.size))
    return fail(error_kind::unavailable, "its file has {} bytes instead of {}", status.st_size,
                file.size);
  return descriptor;
}

}  // namespace

result<> send_file(const http_request& request, const served_file& file,
                   const file_responder& respond) {
  const auto descriptor = open_file(file);
  if (!descriptor)
    return pass(descriptor);
  const auto tag = '"' + file.tag + '"';
  http_reply reply{.content_type = "application/octet-stream",
                   .headers = {{"ETag", tag}, {"Accept-Ranges", "bytes"}}};
  file_part part{*descriptor, 0, file.size};
  const auto held = header(request, "if-none-match");
  const auto condition = header(request, "if-range");
  const auto range = condition.empty() || condition == tag
                         ? range_in(header(request, "range"), file.size)
                         : std::nullopt;
  if (held == "*" || held.contains(tag)) {
    reply.status = 304;
    part = {};
  } else if (range && range->length == 0) {
    reply.status = 416;
    reply.headers.emplace_back("Content-Range", fmt::format("bytes */{}", file.size));
    part = {};
  } else if (range) {
    reply.status = 206;
    reply.headers.emplace_back(
        "Content-Range",
        fmt::format("bytes {}-{}/{}", range->offset, range->offset + range->length - 1, file.size));
    part = {*descriptor, range->offset, range->length};
  }
  respond(std::move(reply), std::move(part));
  return {};
}

}  // namespace muster::http
