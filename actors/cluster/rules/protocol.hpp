// What the hub and its members say to each other. A message is a msgpack map, and a reader skips
// the members that it does not know, so adding one needs no new version.
#pragma once

#include "actors/support/device_calls.hpp"
#include "messages/agent_link.hpp"
#include "messages/time.hpp"

namespace muster::cluster {

/// A release takes members from its own version down to that of the release before it.
inline constexpr std::uint32_t protocol_version = 1;
inline constexpr std::uint32_t oldest_protocol = 1;

enum class member_role { worker, standby, hub };
constexpr auto names_of(member_role /*tag*/) {
  return name_list("worker", "standby", "hub");
}

/// Where a member listens, or for a standby where it will as the hub.
struct member_addresses {
  /// A URL, and the pin of its certificate.
  std::string api;
  std::string api_pin;
  /// HOST:PORT.
  std::string cluster;
  std::string agents;
  /// A URL.
  std::string images;

  bool operator==(const member_addresses&) const = default;
  static void fields(auto& self, auto&& field) {
    field("api", self.api);
    field("api_pin", self.api_pin);
    field("cluster", self.cluster);
    field("agents", self.agents);
    field("images", self.images);
  }
};

struct member_hello {
  std::uint32_t protocol = 0;
  std::string version;
  std::string name;
  /// The invitation's secret.
  std::string invitation;
  /// The member has made it, and the hub learns it with the invitation.
  std::string token;
  /// Of its store, if it has one.
  std::uint64_t epoch = 0;

  static void fields(auto& self, auto&& field) {
    field("protocol", self.protocol);
    field("version", self.version);
    field("name", self.name);
    field("invitation", self.invitation);
    field("token", self.token);
    field("epoch", self.epoch);
  }
};

struct member_beat {
  /// By the member's own clock. The grant that answers it repeats it.
  std::uint64_t stamp = 0;
  member_addresses addresses;
  /// The last grant's `images` after which it has fetched them all.
  sequence images = 0;
  std::uint64_t agents = 0;
  /// How many it hosts. For a worker that gives no number, they stay on the hub.
  std::optional<std::uint64_t> actors;

  static void fields(auto& self, auto&& field) {
    field("stamp", self.stamp);
    field("addresses", self.addresses);
    field("images", self.images);
    field("agents", self.agents);
    field("actors", self.actors);
  }
};

/// An `announcement`, whose own defaults are not the empty values that the codec leaves out.
struct ssdp_news {
  bool alive = false;
  std::string source;
  std::string host;
  std::uint16_t port = 0;
  bool https = false;
  std::string zone;
  std::string uuid;
  std::uint32_t max_age_seconds = 0;
  std::string fault;

  static void fields(auto& self, auto&& field) {
    field("alive", self.alive);
    field("source", self.source);
    field("host", self.host);
    field("port", self.port);
    field("https", self.https);
    field("zone", self.zone);
    field("uuid", self.uuid);
    field("max_age_seconds", self.max_age_seconds);
    field("fault", self.fault);
  }
};

/// A message that is the same for many agents. The lists are alike in length.
struct folded_frame {
  /// For a report, without its number. Empty for news of a connection.
  std::string frame;
  std::uint32_t kind = 0;
  std::vector<std::string> nodes;
  std::vector<std::string> peers;
  std::vector<std::uint64_t> numbers;

  static void fields(auto& self, auto&& field) {
    field("frame", self.frame);
    field("kind", self.kind);
    field("nodes", self.nodes);
    field("peers", self.peers);
    field("numbers", self.numbers);
  }
};

enum class question_kind { commits, checkpoint, folder, piece };
constexpr auto names_of(question_kind /*tag*/) {
  return name_list("commits", "checkpoint", "folder", "piece");
}

/// A member has one outstanding.
struct question {
  std::uint64_t id = 0;
  question_kind what = question_kind::commits;
  /// For `commits`: the last event that it has on disk, and the digest of that.
  sequence seq = 0;
  std::string mark;
  /// Within the hub's data directory.
  std::string path;
  std::uint64_t offset = 0;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("what", self.what);
    field("seq", self.seq);
    field("mark", self.mark);
    field("path", self.path);
    field("offset", self.offset);
  }
};

struct listed_file {
  std::string name;
  std::uint64_t size = 0;
  std::int64_t changed = 0;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("size", self.size);
    field("changed", self.changed);
  }
};

struct reply {
  std::uint64_t id = 0;
  std::string fault;
  std::vector<std::string> batches;
  /// The hub cannot go on from where the standby is.
  bool needs_checkpoint = false;
  /// For `checkpoint`, where it lies.
  std::string path;
  std::vector<listed_file> files;
  std::string piece;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("fault", self.fault);
    field("batches", self.batches);
    field("needs_checkpoint", self.needs_checkpoint);
    field("path", self.path);
    field("files", self.files);
    field("piece", self.piece);
  }
};

struct member_message {
  std::optional<member_hello> hello;
  std::optional<member_beat> beat;
  std::optional<question> asked;
  /// The number of the call that `answer` ends.
  std::uint64_t call = 0;
  std::optional<device_answer> answer;
  std::vector<ssdp_news> announcements;
  std::vector<folded_frame> arrivals;

  static void fields(auto& self, auto&& field) {
    field("hello", self.hello);
    field("beat", self.beat);
    field("asked", self.asked);
    field("call", self.call);
    field("answer", self.answer);
    field("announcements", self.announcements);
    field("arrivals", self.arrivals);
  }
};

/// What all members must agree on.
struct lease_terms {
  std::vector<std::string> etcd;
  std::uint64_t seconds = 0;

  static void fields(auto& self, auto&& field) {
    field("etcd", self.etcd);
    field("seconds", self.seconds);
  }
};

struct welcome {
  std::string hub;
  std::uint64_t epoch = 0;
  lease_terms lease;

  /// For a standby: the content of the secret key's file, and the token for client.json.
  std::string secret_key;
  std::string token;

  /// For a worker.
  std::string agents_public_key;
  std::string agents_secret_key;
  std::uint64_t heartbeat_ms = 0;
  std::string controllers_ca;
  std::uint64_t connect_timeout_ms = 0;
  std::uint64_t request_timeout_ms = 0;
  std::uint64_t switch_timeout_ms = 0;

  static void fields(auto& self, auto&& field) {
    field("hub", self.hub);
    field("epoch", self.epoch);
    field("lease", self.lease);
    field("secret_key", self.secret_key);
    field("token", self.token);
    field("agents_public_key", self.agents_public_key);
    field("agents_secret_key", self.agents_secret_key);
    field("heartbeat_ms", self.heartbeat_ms);
    field("controllers_ca", self.controllers_ca);
    field("connect_timeout_ms", self.connect_timeout_ms);
    field("request_timeout_ms", self.request_timeout_ms);
    field("switch_timeout_ms", self.switch_timeout_ms);
  }
};

/// The answer to a beat.
struct grant {
  std::uint64_t stamp = 0;
  /// From the stamp on. It ends before the hub's own lease does.
  std::uint64_t authority_ms = 0;
  /// The hub's own first, and then those of the standbys.
  std::vector<member_addresses> hubs;
  /// The last change to an image.
  sequence images = 0;
  bool in_step = false;

  static void fields(auto& self, auto&& field) {
    field("stamp", self.stamp);
    field("authority_ms", self.authority_ms);
    field("hubs", self.hubs);
    field("images", self.images);
    field("in_step", self.in_step);
  }
};

struct assigned {
  /// By cabinet: all that the worker has from now on.
  std::map<std::string, std::uint64_t, std::less<>> generations;

  static void fields(auto& self, auto&& field) { field("generations", self.generations); }
};

struct hub_says {
  std::string refusal;
  /// Asking again is of no use.
  bool is_final = false;
  std::optional<welcome> welcomed;
  std::optional<grant> granted;
  std::optional<reply> replied;

  std::optional<assigned> assignment;
  /// A call's number, and the generation under which it is made.
  std::uint64_t number = 0;
  std::uint64_t generation = 0;
  std::optional<device_call> call;
  /// Agents' public keys by node. An empty one is revoked.
  std::map<std::string, std::string> keys;
  std::vector<folded_frame> orders;

  static void fields(auto& self, auto&& field) {
    field("refusal", self.refusal);
    field("is_final", self.is_final);
    field("welcomed", self.welcomed);
    field("granted", self.granted);
    field("replied", self.replied);
    field("assignment", self.assignment);
    field("number", self.number);
    field("generation", self.generation);
    field("call", self.call);
    field("keys", self.keys);
    field("orders", self.orders);
  }
};

// Out of line, since their codecs take long to compile.
std::string pack(const member_message& message);
std::string pack(const hub_says& message);
result<member_message> read_member_message(std::string_view bytes);
result<hub_says> read_hub_says(std::string_view bytes);

ssdp_news news_of(const announcement& heard);
announcement announcement_of(const ssdp_news& news);

/// So long a silence ends a link.
inline std::chrono::milliseconds silence_limit(const lease_terms& lease) {
  return std::chrono::milliseconds{lease.seconds * 1000 * 7 / 10};
}

/// From a beat's stamp on. It ends before the hub would take the worker for lost, and before the
/// hub's own authority does.
inline std::chrono::microseconds authority_for(const lease_terms& lease,
                                               std::chrono::microseconds hubs_own) {
  return std::min<std::chrono::microseconds>(silence_limit(lease) * 9 / 10, hubs_own);
}

}  // namespace muster::cluster
