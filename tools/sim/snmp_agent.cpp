#include "tools/sim/snmp_agent.hpp"

#include <algorithm>

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "runtime/snmp/ber.hpp"

namespace muster::sim {
namespace {

namespace ber = snmp::ber;

enum pdu_tag : std::uint8_t {
  get = 0xa0,
  response = 0xa2,
  get_bulk = 0xa5,
  trap = 0xa7,
  report = 0xa8
};
/// The counters of usmStats, which name a refusal.
enum refusal : std::uint8_t {
  weak_security = 1,
  unknown_user = 3,
  unknown_engine = 4,
  wrong_digest = 5
};

constexpr std::uint8_t counter = 0x41;
constexpr std::uint8_t time_ticks = 0x43;
constexpr std::uint8_t no_such_object = 0x80;
constexpr std::uint8_t end_of_view = 0x82;
constexpr char auth_and_privacy = 3;
constexpr std::size_t proof_bytes = 12;
constexpr std::size_t salt_bytes = 8;
/// What fits into one Ethernet frame with the headers.
constexpr std::size_t max_binding_bytes = 1250;

const unsigned char* raw(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* raw(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string sha1(std::string_view text) {
  std::string sum(20, '\0');
  EVP_Digest(text.data(), text.size(), raw(sum), nullptr, EVP_sha1(), nullptr);
  return sum;
}

std::string proof_of(std::string_view message, std::string_view key) {
  std::string sum(20, '\0');
  HMAC(EVP_sha1(), key.data(), static_cast<int>(key.size()), raw(message), message.size(), raw(sum),
       nullptr);
  return sum.substr(0, proof_bytes);
}

std::string big_endian(std::uint64_t number, std::size_t size) {
  std::string bytes(size, '\0');
  for (; size > 0; number >>= 8U)
    bytes[--size] = static_cast<char>(number);
  return bytes;
}

std::string aes(std::string_view text, std::string_view key, std::int64_t boots, std::int64_t time,
                std::string_view salt, bool encrypts) {
  const auto start = (big_endian(boots, 4) + big_endian(time, 4)).append(salt);
  std::string out(text.size(), '\0');
  int size = 0;
  auto* cipher = EVP_CIPHER_CTX_new();
  EVP_CipherInit(cipher, EVP_aes_128_cfb128(), raw(key), raw(start), encrypts ? 1 : 0);
  EVP_CipherUpdate(cipher, raw(out), &size, raw(text), static_cast<int>(text.size()));
  EVP_CIPHER_CTX_free(cipher);
  return out;
}

std::string binding(const object_id& name, const std::string& content) {
  return ber::write(ber::sequence, ber::write_id(name) + content);
}

std::string pdu_of(pdu_tag tag, std::int64_t request, const std::string& bindings) {
  return ber::write(tag, ber::write_number(request) + ber::write_number(0) + ber::write_number(0) +
                             ber::write(ber::sequence, bindings));
}

/// A bulk request repeats its last binding alone.
std::string respond(ber::element pdu, const mib& content) {
  const auto request = pdu.take().number();
  pdu.take();
  const auto repetitions = pdu.take().number();
  std::string bindings;
  for (auto asked = pdu.take(); !asked.content.empty() && bindings.size() < max_binding_bytes;) {
    const auto name = asked.take().take().id();
    if (pdu.tag == get) {
      bindings +=
          binding(name, content.contains(name) ? content.at(name) : ber::write(no_such_object, ""));
      continue;
    }
    auto next = content.upper_bound(name);
    if (next == content.end())
      bindings += binding(name, ber::write(end_of_view, ""));
    for (auto left = pdu.tag == get_bulk && asked.content.empty() ? repetitions : 1;
         left > 0 && next != content.end() && bindings.size() < max_binding_bytes; --left, ++next)
      bindings += binding(next->first, next->second);
  }
  return pdu_of(response, request, bindings);
}

ber::element pdu_in(ber::element scoped) {
  scoped.take();
  scoped.take();
  return scoped.take();
}

}  // namespace

std::string snmp_agent::key_from(std::string_view password) {
  std::string repeated;
  while (repeated.size() < (1 << 20))
    repeated += password;
  return sha1(std::string_view{repeated}.substr(0, 1 << 20));
}

snmp_agent::snmp_agent(std::string_view name, std::string user, std::string_view master_key)
    : engine_{std::string{"\x80\x00\x1f\x88\x04", 5}.append(name.substr(0, 27))},
      user_{std::move(user)},
      key_{sha1((std::string{master_key} + engine_).append(master_key))} {}

std::string snmp_agent::wrap(std::int64_t message_id, std::string_view user, const std::string& pdu,
                             bool is_secured, std::int64_t uptime_seconds) {
  const auto octets = [](std::string_view text) { return ber::write(ber::octets, text); };
  const auto salt = is_secured ? big_endian(++salt_, salt_bytes) : "";
  auto scoped = ber::write(ber::sequence, octets(engine_) + octets("") + pdu);
  if (is_secured)
    scoped = octets(aes(scoped, key_, 1, uptime_seconds, salt, true));
  const auto header = ber::write_number(message_id) + ber::write_number(65507) +
                      octets(std::string(1, is_secured ? auth_and_privacy : '\0')) +
                      ber::write_number(3);
  const auto security = octets(engine_) + ber::write_number(1) + ber::write_number(uptime_seconds) +
                        octets(user) + octets(std::string(is_secured ? proof_bytes : 0, '\0')) +
                        octets(salt);
  auto message =
      ber::write(ber::sequence, ber::write_number(3) + ber::write(ber::sequence, header) +
                                    octets(ber::write(ber::sequence, security)) + scoped);
  if (is_secured)
    message.replace(message.size() - scoped.size() - octets(salt).size() - proof_bytes, proof_bytes,
                    proof_of(message, key_));
  return message;
}

std::string snmp_agent::answer(std::string_view datagram, const mib& content,
                               std::int64_t uptime_seconds) {
  auto message = ber::read(datagram);
  if (message.take().number() != 3)
    return "";
  auto header = message.take();
  const auto message_id = header.take().number();
  header.take();
  const auto flags = header.take().number();
  auto security = message.take().take();
  const auto engine = security.take().content;
  const auto boots = security.take().number();
  const auto time = security.take().number();
  const auto user = security.take().content;
  const auto proof = security.take().content;
  const auto salt = security.take().content;
  const auto body = message.take();

  const auto refuse = [&](refusal why) {
    const auto request = body.tag == ber::sequence ? pdu_in(body).take().number() : 0;
    const auto count = binding({1, 3, 6, 1, 6, 3, 15, 1, 1, why, 0}, ber::write_number(1, counter));
    return wrap(message_id, user, pdu_of(report, request, count), false, uptime_seconds);
  };
  if (engine != engine_)
    return refuse(unknown_engine);
  if (user != user_)
    return refuse(unknown_user);
  if ((flags & auth_and_privacy) != auth_and_privacy)
    return refuse(weak_security);
  if (proof.size() != proof_bytes || salt.size() != salt_bytes)
    return refuse(wrong_digest);
  std::string blanked{datagram};
  std::fill_n(blanked.begin() + (proof.data() - datagram.data()), proof_bytes, '\0');
  if (proof_of(blanked, key_) != proof)
    return refuse(wrong_digest);
  const auto plain = aes(body.content, key_, boots, time, salt, false);
  const auto pdu = pdu_in(ber::read(plain));
  if (pdu.tag < get || pdu.tag > get_bulk)
    return "";
  return wrap(message_id, user_, respond(pdu, content), true, uptime_seconds);
}

std::string link_trap(std::uint32_t interface, bool is_up) {
  const auto bindings =
      binding({1, 3, 6, 1, 2, 1, 1, 3, 0}, ber::write_number(0, time_ticks)) +
      binding({1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0},
              ber::write_id({1, 3, 6, 1, 6, 3, 1, 1, 5, is_up ? 4U : 3U})) +
      binding({1, 3, 6, 1, 2, 1, 2, 2, 1, 1, interface}, ber::write_number(interface));
  return ber::write(ber::sequence, ber::write_number(1) + ber::write(ber::octets, "public") +
                                       pdu_of(trap, 1, bindings));
}

}  // namespace muster::sim
