// What an agent and the hub say to each other. A message is one frame with a msgpack map, in which
// one member is set. Only the hello names a node: the rest is taken to be about the key's own.
#pragma once

#include <optional>

#include "messages/checks.hpp"
#include "messages/error.hpp"
#include "messages/host_adapters.hpp"
#include "messages/scratch.hpp"

namespace muster {

/// Agents are baked into images, so a hub takes those of the release before its own.
inline constexpr std::uint32_t agent_protocol = 2;
inline constexpr std::uint32_t oldest_agent_protocol = 1;

inline constexpr std::size_t max_agent_message_bytes = 1 << 20;
inline constexpr std::size_t max_exec_output_bytes = 256 << 10;
inline constexpr std::size_t max_reported_results = 256;
inline constexpr std::size_t max_result_text_bytes = 512;

/// Where a booting node asks for its identity, on the listener of the discovery image.
inline constexpr std::string_view enrol_path = "/enroll/v1";

/// Where a kdump kernel asks whether the hub is ready for its core, and where it sends that.
inline constexpr std::string_view dump_turn_path = "/dump/v1/turn";
inline constexpr std::string_view dump_path = "/dump/v1";

/// All that a kdump kernel needs.
struct dump_access {
  /// HOST:PORT.
  std::string hub;
  std::string pin;
  std::string token;

  static void fields(auto& self, auto&& field) {
    field("hub", self.hub);
    field("pin", self.pin);
    field("token", self.token);
  }
};

/// The file that lets an agent speak for one node. Keys are in Z85.
struct agent_identity {
  std::string node;
  std::string name;
  /// HOST:PORT.
  std::string hub;
  std::string hub_key;
  std::string public_key;
  std::string secret_key;
  dump_access dumps;
  /// The addresses of the standbys.
  std::vector<std::string> others;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("name", self.name);
    field("hub", self.hub);
    field("hub_key", self.hub_key);
    field("public_key", self.public_key);
    field("secret_key", self.secret_key);
    field("dumps", self.dumps);
    field("others", self.others);
  }
};

struct agent_hello {
  std::string node;
  std::string boot_id;
  std::string version;
  /// It takes scratch orders.
  bool scratch = false;
  /// The newest that it speaks, and the oldest. An agent that names none speaks 1.
  std::uint32_t protocol = 0;
  std::uint32_t oldest_protocol = 0;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("boot_id", self.boot_id);
    field("version", self.version);
    field("scratch", self.scratch);
    field("protocol", self.protocol);
    field("oldest_protocol", self.oldest_protocol);
  }
};

/// Why a hub that takes the versions from `oldest` on refuses the agent. Empty if it does not.
std::string objection_to(const agent_hello& hello, std::uint32_t oldest = oldest_agent_protocol);

/// After so long without a word, an agent is silent.
inline std::chrono::milliseconds agent_silence(std::chrono::milliseconds heartbeat) {
  return 3 * heartbeat + std::chrono::seconds{1};
}

struct check_order {
  std::uint64_t number = 0;
  /// Only if they are others than those that this connection has carried last.
  std::vector<check_file> files;
  check_request request;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("files", self.files);
    field("request", self.request);
  }
};

struct check_report {
  std::uint64_t number = 0;
  /// Those that did not pass, or were slow.
  std::vector<check_result> results;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("results", self.results);
  }
};

/// Keeps the results that the hub has to know of, the gravest first if there are too many, and cuts
/// their texts to size.
check_report report_of(std::uint64_t number, std::vector<check_result> results);

struct exec_order {
  std::uint64_t number = 0;
  std::vector<std::string> arguments;
  std::uint64_t timeout_ms = 0;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("arguments", self.arguments);
    field("timeout_ms", self.timeout_ms);
  }
};

struct exec_report {
  std::uint64_t number = 0;
  /// Nothing if the command did not run to its end.
  std::optional<std::int32_t> status;
  std::string output;
  std::string fault;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("status", self.status);
    field("output", self.output);
    field("fault", self.fault);
  }
};

enum class hook_kind { prolog, epilog, health };
constexpr auto names_of(hook_kind /*tag*/) {
  return name_list("prolog", "epilog", "health");
}

/// The scheduler has run a hook on the node. The agent repeats it until it has a reply.
struct hook_call {
  std::uint64_t number = 0;
  hook_kind what = hook_kind::health;
  job_on_node job;
  std::string user;
  /// For an epilog: the job did not end with status 0.
  bool failed = false;
  /// How long ago the hook ran.
  std::uint64_t age_ms = 0;
  /// For a prolog: the job asks for scratch, and waits so long for a hub that is out of reach.
  std::optional<scratch_request> scratch;
  std::uint64_t hub_wait_ms = 0;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("what", self.what);
    field("job", self.job);
    field("user", self.user);
    field("failed", self.failed);
    field("age_ms", self.age_ms);
    field("scratch", self.scratch);
    field("hub_wait_ms", self.hub_wait_ms);
  }
};

struct hook_reply {
  std::uint64_t number = 0;
  /// Empty if all is well.
  std::string trouble;
  std::optional<scratch_answer> scratch;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("trouble", self.trouble);
    field("scratch", self.scratch);
  }
};

struct agent_message {
  std::optional<agent_hello> hello;
  std::optional<host_adapters> adapters;
  /// The boot id.
  std::string heartbeat;
  bool goodbye = false;
  std::optional<check_report> checked;
  std::optional<exec_report> executed;
  std::optional<hook_call> hook;
  std::optional<scratch_report> scratch;
  std::optional<scratch_holdings> holdings;

  static void fields(auto& self, auto&& field) {
    field("hello", self.hello);
    field("adapters", self.adapters);
    field("heartbeat", self.heartbeat);
    field("goodbye", self.goodbye);
    field("checked", self.checked);
    field("executed", self.executed);
    field("hook", self.hook);
    field("scratch", self.scratch);
    field("holdings", self.holdings);
  }
};

/// Refuses a message with no member that we know, or with a text that is out of bounds.
result<agent_message> read_agent_message(std::string_view frame);

struct hub_message {
  /// Asks for a hello.
  bool introduce = false;
  /// Accepts the hello, and says how often to beat.
  std::uint64_t heartbeat_ms = 0;
  /// Why a hello is not accepted.
  std::string refusal;
  std::optional<check_order> check;
  std::optional<exec_order> exec;
  std::optional<hook_reply> hook;
  std::optional<scratch_order> scratch;
  /// Asks for the node's scratch holdings.
  bool survey = false;
  /// Where to connect from now on, the best first.
  std::vector<std::string> addresses;

  static void fields(auto& self, auto&& field) {
    field("introduce", self.introduce);
    field("heartbeat_ms", self.heartbeat_ms);
    field("refusal", self.refusal);
    field("check", self.check);
    field("exec", self.exec);
    field("hook", self.hook);
    field("scratch", self.scratch);
    field("survey", self.survey);
    field("addresses", self.addresses);
  }
};

/// A message whose key the link has traced to a node.
struct link_arrival {
  /// Only the first has a message. `lost` is for a peer to which nothing can be sent, and `silent`
  /// a worker's word on one. The last two name no node: `orphaned` says that the worker is gone
  /// whose peers begin with `peer`, and `regrouped` that agents may have better addresses.
  enum class kind { message, connected, lost, silent, orphaned, regrouped };

  kind what = kind::message;
  std::string node;
  /// Names one connection.
  std::string peer;
  agent_message message;
};

/// Whether the peer is on a worker, which then watches its heartbeats.
inline bool is_relayed(std::string_view peer) {
  return peer.find('/') > 0 && peer.find('/') == peer.find_first_not_of("0123456789") &&
         peer.contains('/');
}

struct outgoing_frame {
  std::string node;
  std::string peer;
  std::string frame;
};

/// Letters, digits, '-', '_', '.' and '+', and at most 64 of them.
bool is_job_id(std::string_view text);

}  // namespace muster
