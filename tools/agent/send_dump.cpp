#include "tools/agent/send_dump.hpp"

#include <cstdio>
#include <cstring>

#include "messages/value.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;

constexpr auto slowest_retry = 5s;
constexpr int most_uploads = 3;

/// `unavailable` is for what may pass.
result<value> content_of(const result<http_reply>& reply) {
  if (!reply)
    return fail(error_kind::unavailable, "{}", reply.error().message);
  auto body = parse_json(reply->body).value_or(value{});
  if (reply->status == 200)
    return body;
  return fail(reply->status == 403 ? error_kind::forbidden : error_kind::unavailable, "{}",
              body["error"].text());
}

}  // namespace

result<> send_dump(const dump_job& job) {
  // Without a pin, any certificate of the system's authorities would do.
  if (job.access.pin.size() != 64)
    return fail("the identity has no access for dumps; enroll the node again");
  http::fetch_request request{
      .method = "POST",
      .headers = {"Muster-Node: " + job.node, "Authorization: Bearer " + job.access.token},
      .pin = job.access.pin};
  const auto to = [&](std::string_view path, std::chrono::milliseconds timeout) {
    request.url = fmt::format("https://{}{}", job.access.hub, path);
    request.timeout = timeout;
    return request;
  };
  std::string said;
  int uploads = 0;
  for (auto pause = 0s; job.pause(pause); pause = std::min(pause + 1s, slowest_retry)) {
    auto reply = content_of(http::fetch(to(dump_turn_path, 30s)));
    if (reply && (*reply)["send"].boolean()) {
      job.say("sending the core");
      const auto core = job.open();
      reply = core ? content_of(http::upload(to(dump_path, 24h), *core)) : pass(core);
      if (reply) {
        job.say(fmt::format("the hub has stored {} bytes", (*reply)["size"].integer()));
        return {};
      }
      if (++uploads == most_uploads)
        return pass(reply);
    }
    if (!reply && reply.error().kind != error_kind::unavailable)
      return pass(reply);
    if (const auto news = reply ? "waiting until the hub asks for the core" : reply.error().message;
        std::exchange(said, news) != news)
      job.say(printable(news));
  }
  return fail(error_kind::unavailable, "it was stopped");
}

result<http::body_source> output_of(const std::vector<std::string>& arguments) {
  std::string line = "exec";
  for (const auto& word : arguments) {
    std::vector<std::string> pieces;
    for (const auto piece : split(word, '\''))
      pieces.emplace_back(piece);
    line += " '" + join(pieces, R"('\'')") + "'";
  }
  const auto pipe = std::make_shared<std::unique_ptr<std::FILE, int (*)(std::FILE*)>>(
      // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted above.
      ::popen(line.c_str(), "re"), ::pclose);
  if (!*pipe)
    return fail("cannot run {}: {}", arguments.at(0), std::strerror(errno));
  return http::body_source{
      .read = [pipe, name = arguments.at(0)](std::span<char> buffer) -> result<std::size_t> {
        const auto size = *pipe ? std::fread(buffer.data(), 1, buffer.size(), pipe->get()) : 0;
        if (size == 0 && *pipe && ::pclose(pipe->release()) != 0)
          return fail("{} has failed", name);
        return size;
      }};
}

}  // namespace muster::agent
