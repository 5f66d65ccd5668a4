// The routes that change the plan and its groups, and those that deal in plan files.
#include "actors/hardware/routes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "config/plan_file.hpp"
#include "messages/plan_rules.hpp"
#include "storage/plan_index.hpp"

namespace muster::hardware {
namespace {

using storage::transaction;

result<std::optional<plan_format>> format_in(const api_call& call) {
  const auto format = parse_enum<plan_format>(call["format"]);
  if (!format && !call["format"].empty())
    return fail("format must be toml, sls or csv, not '{}'", printable(call["format"]));
  return format;
}

result<plan_file> uploaded(const api_call& call, const plan& current) {
  const auto format = format_in(call);
  if (!format)
    return pass(format);
  return read_plan(call.upload, call["file"].empty() ? "plan" : printable(call["file"]), current,
                   *format);
}

result<value> with_notices(result<value> reply, const plan_file& file) {
  if (reply)
    reply->set("notices", file.notices);
  return reply;
}

result<value> import_file(transaction& change, const api_call& call) {
  const auto current = change.plan();
  auto file = uploaded(call, current->content());
  if (!file)
    return pass(file);
  // A spreadsheet cannot name networks, so its silence does not remove them.
  if (file->format == plan_format::csv)
    file->content.networks = current->content().networks;
  return with_notices(change_plan(change, call, std::move(file->content)), *file);
}

result<value> add(transaction& change, const api_call& call, const result<plan_file>& file) {
  if (!file)
    return pass(file);
  return with_notices(change_plan(change, call, merge(change.plan()->content(), file->content)),
                      *file);
}

result<value> add_file(transaction& change, const api_call& call) {
  return add(change, call, uploaded(call, change.plan()->content()));
}

result<value> add_row(transaction& change, const api_call& call) {
  const auto row = parse_json(call["row"]).value_or(value{});
  std::vector<std::pair<std::string, std::string>> columns;
  for (const auto& [name, cell] : row.members())
    columns.emplace_back(name, cell.is_text() ? cell.text() : to_json(cell));
  if (columns.empty())
    return fail("row must be an object of column names and cells");
  return add(change, call, read_plan_row(columns, change.plan()->content()));
}

result<std::string> check_file(const storage::store& store, const api_call& call) {
  const auto file = uploaded(call, store.latest().plan()->content());
  if (!file)
    return pass(file);
  return to_json(
      value::object{{"locations", file->content.locations.size()}, {"notices", file->notices}});
}

result<std::string> export_file(const storage::store& store, const api_call& call) {
  const auto format = format_in(call);
  const auto view = store.at(call["at"]);
  if (!format || !view)
    return format ? pass(view) : pass(format);
  return write_plan(view->plan()->content(), format->value_or(plan_format::toml));
}

}  // namespace

void add_plan_routes(hub_context& hub) {
  using enum role;
  const auto reading = [&](auto answer) {
    return [&hub, answer](const api_call& call, const api_responder& respond) {
      respond(storage::guarded([&] { return answer(hub.store, call); }));
    };
  };
  const auto group = [&](bool adds) {
    return committing(
        hub.journal, [adds](auto& change, auto& call) { return change_group(change, call, adds); });
  };
  auto& journal = hub.journal;
  hub.routes.insert(
      hub.routes.end(),
      {{"PUT",
        "/plan",
        admin,
        {"file", "format", "dry_run?", "force?", "revision"},
        committing(journal, import_file),
        true},
       {"POST",
        "/plan",
        admin,
        {"file", "format", "dry_run?", "revision"},
        committing(journal, add_file),
        true},
       {"POST", "/plan/check", operator_, {"file", "format"}, reading(check_file), true},
       {"GET",
        "/plan/export",
        viewer,
        {"format", "at"},
        reading(export_file),
        false,
        "text/plain; charset=utf-8"},
       {"POST", "/plan/add", admin, {"row!", "dry_run?", "revision"}, committing(journal, add_row)},
       {"POST",
        "/plan/remove",
        admin,
        {"set!", "dry_run?", "force?", "revision"},
        committing(journal, remove_from_plan)},
       {"POST",
        "/plan/move",
        admin,
        {"from!", "to!", "dry_run?", "force?", "revision"},
        committing(journal, move_in_plan)},
       {"POST", "/groups/add", operator_, {"name!", "set!", "dry_run?"}, group(true)},
       {"POST", "/groups/remove", operator_, {"name!", "set!", "dry_run?"}, group(false)}});
}

}  // namespace muster::hardware
