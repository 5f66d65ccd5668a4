// What happened: history, diff and events.
#include <cstdio>
#include <thread>

#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

constexpr std::uint64_t events_per_page = 5000;
constexpr std::uint64_t events_before_following = 10;
constexpr std::chrono::milliseconds reconnect_pause{500};

row event_row(const value& event) {
  constexpr std::size_t whole_seconds = 19;
  auto data = event["data"];
  for (const auto key : {"pin", "previous_pin", "problems", "xname"})
    data.erase(key);
  const auto& by = event["by"].text();
  return {cell(event["seq"]), event["time"].text().substr(0, whole_seconds) + "Z",
          cell(event["type"]), cell(event["subject"]),
          std::string{trim(describe(data) + (by == "muster" ? "" : " by=" + by))}};
}

outcome show_history(invocation& call) {
  const auto names = names_in(call);
  if (!names)
    return pass(names);
  std::map<std::int64_t, value> events;
  for (const auto& name : *names) {
    const auto found = call.hub.get("/history", {{"name", name}, {"at", call["at"]}});
    if (!found)
      return pass(found);
    for (const auto& event : found->items())
      events[event["seq"].integer()] = event;
  }
  value ordered = value::array{};
  std::vector<row> rows;
  for (const auto& [seq, event] : events) {
    ordered.push(event);
    rows.push_back(event_row(event));
  }
  return show(call, ordered, [&](const value&) {
    print_table({"SEQ", "TIME", "EVENT", "SUBJECT", "DETAILS"}, rows);
  });
}

std::string detail_of(const value& change) {
  const auto& from = change["from"];
  const auto& to = change["to"];
  if (change["what"].text() == "part")
    return fmt::format("{} {}{}", cell(change["kind"]), cell(change["serial"]),
                       from.is_null() ? "" : " from " + cell(from));
  if (from.is_object() && to.is_object())
    return describe(value::object{{"changes", differences(from, to)}});
  if (!from.is_object() && !to.is_object())
    return cell(from) + " -> " + cell(to);
  auto record = from.is_object() ? from : to;
  record.erase("xname");
  return describe(record);
}

outcome show_difference(invocation& call) {
  auto parameters = call.pick({"set"});
  parameters["from"] = call["t1"];
  parameters["to"] = call["t2"];
  return show(call, call.hub.get("/diff", parameters), [](const value& changes) {
    auto rows = rows_of(changes, {"location", "name", "what", "change"});
    for (std::size_t index = 0; index < rows.size(); ++index)
      rows[index].push_back(detail_of(changes.items()[index]));
    print_table({"LOCATION", "NAME", "WHAT", "CHANGE", "DETAILS"}, rows);
    if (rows.empty())
      print_line("nothing differs");
  });
}

/// Prints the events after `seen` up to `last`, and moves `seen` along.
result<> print_events(invocation& call, std::uint64_t& seen, std::uint64_t last,
                      value* last_printed = nullptr) {
  while (seen < last) {
    const auto page = call.hub.get(
        "/events", {{"since", std::to_string(seen)},
                    {"limit", std::to_string(std::min(events_per_page, last - seen))}});
    if (!page || page->items().empty())
      return page ? fail(error_kind::conflict, "the journal has lost events after {}", seen)
                  : pass(page);
    for (const auto& event : page->items()) {
      const auto cells = call.json ? row{} : event_row(event);
      if (call.json)
        fmt::print("{}\n", to_json(event));
      else
        print_line(fmt::format("{:>7}  {}  {:<22}  {:<18}  {}", cells[0], cells[1], cells[2],
                               cells[3], cells[4]));
    }
    seen += page->items().size();
    if (last_printed != nullptr)
      *last_printed = value::array{page->items().back()};
    std::fflush(stdout);
  }
  return {};
}

result<value> event_at(invocation& call, std::uint64_t seq) {
  return call.hub.get("/events", {{"since", std::to_string(seq - std::min<std::uint64_t>(seq, 1))},
                                  {"limit", seq == 0 ? "0" : "1"}});
}

/// Goes on across a restart of the hub, from the last event that it printed. It does so across a
/// takeover too, if the new hub has that very event.
outcome follow_events(invocation& call, std::uint64_t seen, value epoch, value last_printed) {
  for (bool is_cut_off = false; std::ferror(stdout) == 0;) {
    auto head = call.hub.get("/events/wait", {{"since", std::to_string(seen)}});
    const auto last = static_cast<std::uint64_t>(head.value_or(value{})["seq"].integer());
    if (head && ((*head)["epoch"] != epoch || last < seen)) {
      const auto theirs = event_at(call, seen);
      if (theirs && *theirs != last_printed)
        return fail(error_kind::conflict,
                    "the journal is now another one: its numbers do not go on from {}", seen);
      if (theirs)
        epoch = (*head)["epoch"];
      else
        head = theirs;
    }
    const auto printed = head ? print_events(call, seen, last, &last_printed) : pass(head);
    if (!printed && printed.error().kind != error_kind::unavailable)
      return pass(printed);
    if (!printed && !is_cut_off)
      print_notice("the hub does not answer; waiting for it");
    is_cut_off = !printed;
    if (is_cut_off)
      std::this_thread::sleep_for(reconnect_pause);
  }
  return found_problems;
}

outcome list_events(invocation& call) {
  if (call.has("follow") && (call.has("at") || !call.hub.store_dir.empty()))
    return fail("--follow needs the present of a running hub, so neither --at nor --store");
  const auto since =
      parse_unsigned(call["since"].substr(call["since"].starts_with("seq:") ? 4 : 0));
  if (call.has("since") && !since)
    return fail("--since takes the number of an event, not '{}'", call["since"]);
  const auto head = call.hub.get("/journal", call.pick({"at"}));
  if (!head)
    return pass(head);
  const auto last = static_cast<std::uint64_t>((*head)["seq"].integer());
  if (since > last && !call.has("at"))
    return fail(error_kind::not_found, "there is no event {} yet: the journal ends at {}", *since,
                last);
  auto seen =
      since.value_or(call.has("follow") ? last - std::min(last, events_before_following) : 0);
  if (const auto printed = print_events(call, seen, last); !printed && !call.has("follow"))
    return pass(printed);
  return call.has("follow")
             ? follow_events(call, seen, (*head)["epoch"], event_at(call, seen).value_or(value{}))
             : done;
}

}  // namespace

commands history_commands() {
  return {{"history",
           "Tell what has happened to a location or a part",
           {{"NAME", "An xname, host name, nid or nodeset, a serial, or job:ID"}, at_option},
           show_history},
          {"diff",
           "Compare two moments",
           {{"T1", "RFC 3339, a date, '2h ago' or seq:1234"},
            {"[T2]", "Likewise; the default is now"},
            any_set},
           show_difference},
          {"events",
           "Print the journal",
           {{"--since SEQ", "Begin after this event"},
            {"--follow", "Go on as events come; without --since, begin with the last ten"},
            at_option},
           list_events}};
}

}  // namespace muster::cli
