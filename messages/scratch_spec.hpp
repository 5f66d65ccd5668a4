// What a job asks of its scratch file system, and what the site allows. A SPEC is a user's text, so
// the plugin, the hub and the agent each read it with this one parser.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/error.hpp"
#include "messages/names_of.hpp"

namespace muster {

enum class scratch_backend { glusterfs, beegfs7, beegfs8 };
constexpr auto names_of(scratch_backend /*tag*/) {
  return name_list("glusterfs", "beegfs7", "beegfs8");
}

inline constexpr std::size_t max_spec_bytes = 4096;

/// How many servers of one kind there are, and where.
struct server_wish {
  static constexpr std::uint32_t all = 1'000'000;

  /// 0 leaves it to the back end.
  std::uint32_t count = 0;
  /// first, last, spread, a nodeset, or empty.
  std::string where;

  bool operator==(const server_wish&) const = default;
};

/// What is not set is left to the site's default.
struct scratch_spec {
  std::optional<scratch_backend> backend;
  /// On each server.
  std::uint64_t ram_bytes = 0;
  bool disk = false;
  std::optional<bool> mirror;
  std::optional<bool> prefer_local;
  server_wish metadata;
  server_wish storage;
  std::string in;
  std::string out;

  bool operator==(const scratch_spec&) const = default;
};

result<scratch_spec> parse_scratch_spec(std::string_view text);
/// In a form that parses to the same value.
std::string to_string(const scratch_spec& spec);
/// "256M", "1G".
std::string short_size(std::uint64_t bytes);

/// [scratch] in muster.toml. A cap of 0 is none.
struct scratch_policy {
  scratch_backend backend = scratch_backend::glusterfs;
  /// Those that a job may ask for beside it.
  std::vector<std::string> other_backends;
  scratch_spec defaults;
  /// A nodeset of those that take part. Empty for all.
  std::string nodes;
  std::vector<std::string> forbidden;
  std::uint64_t max_ram = 0;
  std::uint32_t max_nodes = 0;
  std::uint32_t max_storage = 0;
  std::uint32_t max_metadata = 0;

  std::string mounts = "/run/muster-scratch";
  std::uint16_t first_port = 21000;
  /// One node's prolog may have data staged on the others.
  bool trust_one_hook = false;
  /// Of each phase.
  std::chrono::microseconds start_timeout = std::chrono::seconds{20};
  std::chrono::microseconds stop_timeout = std::chrono::minutes{1};
  std::chrono::microseconds stage_timeout = std::chrono::hours{1};
  /// After a failed stage-out.
  std::chrono::microseconds keep = std::chrono::days{1};
};

/// Fails unless the site can forbid an option of this name.
result<> check_forbiddable(const std::string& option);

/// Adds the site's defaults, and holds the outcome against its caps.
result<scratch_spec> apply_policy(scratch_spec asked, const scratch_policy& site);

}  // namespace muster
