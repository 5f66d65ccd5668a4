// What a back end has each node do in each phase, as values. The agent carries them out, and a dry
// run prints them.
#pragma once

#include <variant>

#include "messages/scratch.hpp"

namespace muster::scratch {

using words = std::vector<std::string>;

struct make_directory {
  std::string path;
  /// It belongs to the job's user, not to root.
  bool is_users = false;
};
struct write_file {
  std::string path;
  std::string content;
};
struct make_link {
  std::string path;
  std::string target;
};
struct set_attribute {
  std::string path;
  std::string name;
  std::string hex;
};
/// Once, to its successful end.
struct run_once {
  words command;
};
/// It stays in the foreground. It is ready when it accepts on `port`, or with 0 when the file
/// system is in the mount table.
struct start_daemon {
  std::string name;
  words command;
  std::uint16_t port = 0;
};
/// Again and again, until it succeeds, `count` of its lines have all of `wanted`, and none is
/// `unwanted`.
struct await_output {
  std::string what;
  words command;
  words wanted;
  std::size_t count = 0;
  std::string unwanted;
};
/// Fails unless the mount table has the file system.
struct expect_mount {};

using action = std::variant<make_directory, write_file, make_link, set_attribute, run_once,
                            start_daemon, await_output, expect_mount>;
using actions = std::vector<action>;

/// As a line of a script, with no file's content.
std::string to_string(const action& step);

struct server {
  std::string node;
  std::string address;
  std::uint16_t port = 0;
};

/// A plan, read for use.
struct cast {
  /// Fails for a plan that is not whole, or whose SPEC or mount point is bad.
  static result<cast> of(const scratch_plan& plan);

  scratch_plan plan;
  scratch_spec spec;
  /// By node. Empty until the plan has them.
  std::map<std::string, std::string> addresses;
  words metadata;
  words storage;

  std::string address_of(const std::string& node) const;
};

/// What only the node knows.
struct place {
  std::string node;
  /// Of this file system alone, and for root alone: one for its files, and one for its data.
  std::string directory;
  std::string store;
  std::string secret;
  /// UID:GID.
  std::string owner;
};

class backend {
 public:
  virtual ~backend() = default;

  /// Those between `check` and `stage_in`.
  virtual std::vector<scratch_phase> phases() const = 0;
  virtual actions recipe(scratch_phase phase, const cast& all, const place& here) const = 0;
  /// What a client has to reach.
  virtual std::vector<server> servers(const cast& all) const = 0;
  /// For a client that leaves a lost server's files out with no error: a line for each server that
  /// it is connected to. Its daemon is named "client", and has one connection to each.
  virtual std::optional<await_output> connections(const cast& /*all*/,
                                                  const place& /*here*/) const {
    return {};
  }
  virtual words programs() const = 0;
  /// The client's kernel module.
  virtual std::string_view module() const = 0;
};

const backend& backend_of(scratch_backend kind);
const backend& glusterfs();
const backend& beegfs(unsigned version);

/// From `check` to the last before the file system is ready.
std::vector<scratch_phase> start_phases(const scratch_plan& plan);

/// An absolute path of plain names, which no mount table, option list or volume file takes apart.
bool is_plain_path(std::string_view path);

}  // namespace muster::scratch
