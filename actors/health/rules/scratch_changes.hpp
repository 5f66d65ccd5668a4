// The commits of a scratch file system's life. Each event's cause is the one before it in that
// life, and a hold's is the event that tells why.
#pragma once

#include <set>

#include "messages/scratch.hpp"
#include "storage/node_health.hpp"

namespace muster::health {

struct scratch_application {
  job_on_node job;
  scratch_request request;
  /// Those whose prologs have made this very request. Empty for a call of the API.
  std::set<std::string> askers;
  bool may_create = false;
  timestamp now;
};

struct admission {
  /// `joined` has the file system that was asked for, which may be new or over. `stale` has one of
  /// an earlier run, which must go first. `early` waits for the prologs of all its nodes.
  enum class kind { joined, stale, early };

  kind what = kind::joined;
  scratch_record record;
};

/// A prolog's refusal is stored as a file system that has failed, so that all nodes get the same.
result<admission> admit(storage::transaction& change, const scratch_application& asked,
                        const scratch_policy& site);

/// The live one, or else the last.
std::optional<scratch_record> find_scratch(const storage::snapshot& view, const std::string& job);

/// Why a record that was waited for is not ready.
std::string trouble_of(const scratch_record& record);

/// Stores `next`, with the events, holds and debts that its difference from the stored one means.
void store_scratch(storage::transaction& change, const scratch_record& next, timestamp now);

/// An orphan's clean-up has failed.
void note_debt(storage::transaction& change, const std::string& node, const scratch_id& id,
               const std::string& reason, timestamp now);
/// The node has nothing of it any more. The last debt takes the hold with it.
void settle_debt(storage::transaction& change, const std::string& node, const scratch_id& id);

/// How far a job has come on the nodes of its scratch.
struct job_progress {
  bool is_over = false;
  /// Set once an epilog has run: the nodes that have had none.
  std::optional<std::vector<std::string>> awaited;
};
job_progress progress_of(const storage::snapshot& view, const scratch_record& record);

/// In `scratch_record::lost`, for a node whose agent is not heard, and for one that has nothing.
inline constexpr std::string_view lost_agent = "agent";
inline constexpr std::string_view lost_all = "everything";

}  // namespace muster::health
