// Output for people: aligned, folded into nodesets, coloured only on a terminal. Everything that
// passes through here is made printable first, since much of it comes from devices.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/muster/command.hpp"

namespace muster::cli {

using row = std::vector<std::string>;

void print_line(std::string_view text);
void print_json(const value& content);
/// On standard error.
void print_error(std::string_view text);
void print_notice(std::string_view text);

/// Without a heading if `heading` is empty. Prints nothing without rows.
void print_table(const row& heading, const std::vector<row>& rows, std::string_view indent = "");
/// Rows that differ only in their first cell, a name, become one with a nodeset and a count.
void print_folded(row heading, const std::vector<row>& rows);

/// A cell's text: "-" for nothing, and lists and objects in a short form.
std::string cell(const value& content);
/// "1.5 GiB".
std::string size_text(std::uint64_t bytes);
/// The named members of each object.
std::vector<row> rows_of(const value& objects, const std::vector<std::string_view>& keys);
/// The host name in a row of the API, or else its xname.
std::string label_of(const value& object);
/// "key=value ...", and "key: old -> new" for what `differences` makes.
std::string describe(const value& data);

/// Prints a reply as JSON or through `for_people`.
outcome show(const invocation& call, const result<value>& reply,
             const std::function<void(const value&)>& for_people);

}  // namespace muster::cli
