#include "runtime/cluster/etcd.hpp"

#include <openssl/evp.h>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::cluster {
namespace {

std::string converted(const std::string& text,
                      int (*convert)(unsigned char*, const unsigned char*, int)) {
  std::string out(text.size() / 3 * 4 + 8, '\0');
  convert(reinterpret_cast<unsigned char*>(out.data()),
          reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  // Our keys and values are text.
  return out.substr(0, out.find('\0'));
}

std::string to_base64(const std::string& text) {
  return converted(text, EVP_EncodeBlock);
}

/// The gateway writes 64-bit numbers as text, and leaves out those that are 0.
std::int64_t number_in(const value& text) {
  return static_cast<std::int64_t>(parse_unsigned(text.text()).value_or(0));
}

}  // namespace

result<value> etcd::call(std::string_view path, const value& body,
                         std::chrono::milliseconds patience) const {
  std::string fault;
  const std::size_t first = preferred_;
  for (std::size_t turn = 0; turn < urls_.size(); ++turn) {
    const auto& url = urls_[(first + turn) % urls_.size()];
    const auto reply = http::fetch({.method = "POST",
                                    .url = fmt::format("{}/v3{}", url, path),
                                    .body = to_json(body),
                                    .ca_file = ca_file_,
                                    .timeout = patience});
    auto content = reply ? parse_json(reply->body).value_or(value{}) : value{};
    if (reply && reply->status == 200 && content.is_object() && content["error"].is_null()) {
      preferred_ = first + turn;
      return content;
    }
    fault = reply ? fmt::format("{} answers {}: {}", url, reply->status,
                                printable(reply->body.substr(0, 200)))
                  : reply.error().message;
  }
  return fail(error_kind::unavailable, "etcd is out of reach, or has no quorum: {}", fault);
}

result<std::vector<etcd::entry>> etcd::read(const std::vector<std::string>& keys) const {
  value ranges = value::array{};
  for (const auto& key : keys)
    ranges.push(value{}.set("request_range", value{}.set("key", to_base64(key))));
  const value body = value::object{{"success", ranges}};
  // The first endpoint is often on the very machine that has died, and a takeover waits for this.
  auto reply = call("/kv/txn", body, urls_.size() > 1 ? patience_ / 8 : patience_);
  if (!reply && urls_.size() > 1)
    reply = call("/kv/txn", body);
  if (!reply)
    return pass(reply);
  std::vector<entry> found;
  for (const auto& one : (*reply)["responses"].items()) {
    const auto& pairs = one["response_range"]["kvs"].items();
    found.push_back(pairs.empty() ? entry{}
                                  : entry{converted(pairs[0]["value"].text(), EVP_DecodeBlock),
                                          number_in(pairs[0]["mod_revision"])});
  }
  if (found.size() != keys.size())
    return fail(error_kind::unavailable, "what answers at {} is no etcd", urls_.front());
  return found;
}

result<bool> etcd::write(const std::map<std::string, std::int64_t>& expected,
                         const std::vector<change>& changes) const {
  value tests = value::array{};
  for (const auto& [key, revision] : expected)
    tests.push(value::object{
        {"key", to_base64(key)}, {"target", "MOD"}, {"mod_revision", std::to_string(revision)}});
  value puts = value::array{};
  for (const auto& [key, content, lease] : changes)
    puts.push(value{}.set("request_put", value::object{{"key", to_base64(key)},
                                                       {"value", to_base64(content)},
                                                       {"lease", lease.empty() ? "0" : lease}}));
  const auto reply = call("/kv/txn", value::object{{"compare", tests}, {"success", puts}});
  return reply ? result<bool>{(*reply)["succeeded"].boolean()} : pass(reply);
}

result<std::string> etcd::grant(std::chrono::seconds length) const {
  const auto reply = call("/lease/grant", value{}.set("TTL", length.count()));
  return reply ? result<std::string>{(*reply)["ID"].text()} : pass(reply);
}

result<bool> etcd::renew(const std::string& lease) const {
  const auto reply = call("/lease/keepalive", value{}.set("ID", lease));
  return reply ? result<bool>{number_in((*reply)["result"]["TTL"]) > 0} : pass(reply);
}

result<> etcd::revoke(const std::string& lease) const {
  const auto reply = call("/lease/revoke", value{}.set("ID", lease));
  return reply ? result<>{} : pass(reply);
}

}  // namespace muster::cluster
