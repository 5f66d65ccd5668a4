// Bodies that never are in memory as a whole: uploads in pieces, and files with ranges.
#include <algorithm>

#include <boost/test/unit_test.hpp>

#include "runtime/http/fetch.hpp"
#include "runtime/http/files.hpp"
#include "runtime/http/transfer.hpp"
#include "tests/support/scratch_dir.hpp"

using namespace muster;
using namespace muster::http;

namespace {

std::string numbered_text(std::size_t size) {
  std::string text;
  while (text.size() < size)
    text += std::to_string(text.size()) + ",";
  return text.substr(0, size);
}

body_source source_of(const std::string& text, bool announced) {
  return {announced ? std::optional{text.size()} : std::nullopt,
          [rest = std::string_view{text}](std::span<char> buffer) mutable {
            const auto size = rest.copy(buffer.data(), buffer.size());
            rest.remove_prefix(size);
            return size;
          }};
}

struct fixture {
  void start(const std::optional<tls_identity>& identity = {}) {
    const auto stream = [this](const http_request& request) -> body_stream {
      if (request.path != "/upload")
        return nullptr;
      return [this](const std::string& piece, bool is_last, const responder& respond) {
        received += piece;
        largest_piece = std::max(largest_piece, piece.size());
        respond({.status = received.size() > limit ? 409 : is_last ? 200 : go_on});
      };
    };
    const auto handle = [this](const http_request& request, const file_responder& respond) {
      if (!send_file(request, file, respond))
        respond({.status = 503}, {});
    };
    running =
        server::start(
            {.tls = identity, .max_body_bytes = 100, .stream = stream, .handle_with_files = handle})
            .value();
    url = fmt::format("{}://127.0.0.1:{}", identity ? "https" : "http", running->port());
  }

  http_reply get(std::vector<std::string> headers) const {
    return fetch({.url = url + "/file", .headers = std::move(headers)}).value();
  }

  test::scratch_dir dir;
  std::string content = numbered_text(5'000'000);
  served_file file{dir.write("file", content), content.size(), "v1"};
  std::string received;
  std::size_t largest_piece = 0;
  std::size_t limit = content.size();
  std::string url;
  std::unique_ptr<server> running;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(streaming_test, fixture)

BOOST_AUTO_TEST_CASE(a_streamed_body_comes_whole_and_in_bounded_pieces) {
  start();
  for (const bool announced : {true, false}) {
    received.clear();
    BOOST_TEST(upload({.method = "PUT", .url = url + "/upload"}, source_of(content, announced))
                   .value()
                   .status == 200U);
    BOOST_TEST((received == content));
    BOOST_TEST(largest_piece < 1'100'000U);
    BOOST_TEST(upload({.method = "PUT", .url = url + "/other"}, source_of(content, announced))
                   .value()
                   .status == 413U);
  }
}

BOOST_AUTO_TEST_CASE(a_stream_may_refuse_half_way_and_a_source_may_fail) {
  limit = 10;
  start();
  BOOST_TEST(
      upload({.method = "PUT", .url = url + "/upload"}, source_of(content, true)).value().status ==
      409U);
  BOOST_TEST(received.size() < 1'100'000U);
  const auto broken =
      upload({.method = "PUT", .url = url + "/upload"},
             {.read = [](std::span<char>) -> result<std::size_t> { return fail("a bad disk"); }});
  BOOST_TEST(broken.error().message == "a bad disk");
}

BOOST_AUTO_TEST_CASE(a_file_is_sent_whole_or_by_range) {
  start();
  BOOST_TEST((get({}).body == content));
  const auto part = get({"Range: bytes=1000000-1000009"});
  BOOST_TEST(part.status == 206U);
  BOOST_TEST(part.body == content.substr(1'000'000, 10));
  BOOST_TEST(header_of(part, "content-range") == "bytes 1000000-1000009/5000000");
  for (const auto* tail : {"-7", "4999993-", "4999993-18446744073709551615"})
    BOOST_TEST(get({std::string{"Range: bytes="} + tail}).body == content.substr(4'999'993));
  for (const auto* beyond : {"5000000-", "-0"})
    BOOST_TEST(get({std::string{"Range: bytes="} + beyond}).status == 416U);
  for (const auto* ignored : {"bytes=9-1", "bytes=0-1,5-6", "bytes=-", "bytes=x-", "lines=1-2"})
    BOOST_TEST(get({std::string{"Range: "} + ignored}).status == 200U);
}

BOOST_AUTO_TEST_CASE(conditions_go_by_the_tag_and_a_short_file_is_not_sent) {
  start();
  const auto head = fetch({.method = "HEAD", .url = url + "/file"}).value();
  BOOST_TEST(header_of(head, "content-length") == "5000000");
  BOOST_TEST(header_of(head, "etag") == "\"v1\"");
  BOOST_TEST(get({"If-None-Match: \"v0\", \"v1\""}).status == 304U);
  BOOST_TEST(get({"If-Range: \"v1\"", "Range: bytes=0-0"}).status == 206U);
  BOOST_TEST(get({"If-Range: \"v0\"", "Range: bytes=0-0"}).status == 200U);
  dir.write("file", "cut");
  BOOST_TEST(get({}).status == 503U);
}

BOOST_AUTO_TEST_CASE(both_work_over_tls) {
  const auto identity = make_self_signed("localhost");
  start(identity);
  const auto pin = pin_of(identity).value();
  BOOST_TEST((fetch({.url = url + "/file", .pin = pin}).value().body == content));
  BOOST_TEST(
      upload({.method = "PUT", .url = url + "/upload", .pin = pin}, source_of(content, false))
          .value()
          .status == 200U);
  BOOST_TEST((received == content));
}

BOOST_AUTO_TEST_SUITE_END()
