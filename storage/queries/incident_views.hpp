// The queries that explain failures: incidents, repeat offenders, and one node's story.
#pragma once

#include "messages/incidents.hpp"
#include "storage/queries/views.hpp"
#include "storage/repair_queue.hpp"

namespace muster::storage {

/// A node with this many automatic repairs within the time is flagged.
inline constexpr std::size_t many_repairs = 3;
inline constexpr std::chrono::days repair_memory{30};

value incident_row(const snapshot& view, std::uint64_t number, const incident_record& incident);
/// The newest first.
value::array open_incidents(const snapshot& view);
/// By xname: the automatic requests that were acted on within `repair_memory`.
std::map<std::string, std::size_t> recent_repairs(const snapshot& view);

reply list_incidents(const snapshot& view, const api_call& call);
reply list_suspects(const snapshot& view, const api_call& call);
reply show_why(const snapshot& view, const api_call& call);

/// One event of a node's story as a sentence, or nothing if it adds none.
std::string sentence_for(const snapshot& view, const std::string& node, const value& event);

}  // namespace muster::storage
