// The files of a fabric: dumps, forwarding tables, node-name-maps and lists of cables. An error
// names the file, the line and the cause.
#pragma once

#include "messages/fabric/records.hpp"
#include "messages/value.hpp"

namespace muster::fabric {

inline constexpr std::size_t max_file_bytes = std::size_t{1} << 30U;

/// Unpacks gzip, decodes the text, and takes out what a terminal has put in.
result<std::string> decode_capture(std::string_view bytes, const std::string& file);
/// "-" is standard input.
result<std::string> read_capture(const std::string& path);

/// Either form of ibnetdiscover's output. It fails only if there is no device in it: what else is
/// wrong with it is in `subnet::faults`.
result<subnet> read_dump(std::string_view text, const std::string& file);

/// The output of ibroute or dump_fts, opensm-lfts.dump or opensm.fdbs. It takes the place of the
/// tables that the switches had.
result<> read_routes(std::string_view text, const std::string& file, std::vector<subnet>& subnets);

using name_map = std::map<guid, std::string>;
result<name_map> read_name_map(std::string_view text, const std::string& file);
/// Gives the devices their aliases, and the adapters the hosts that those or their descriptions
/// name.
void name_devices(subnet& net, const name_map& names);
/// Returns the first of `roots` that is no switch here, or nothing.
std::string mark_roots(subnet& net, const std::vector<std::string>& roots);

/// A CSV file, or a dump whose cables are taken as the plan.
result<std::vector<planned_cable>> read_cables(std::string_view text, const std::string& file);
/// Takes the rows of the API.
std::string write_cables(const value& rows);
/// Gives each cable that names none of these subnets the one that has an end of it, or the first.
void assign_subnets(std::vector<planned_cable>& cables, const std::vector<subnet>& subnets);

}  // namespace muster::fabric
