#include "actors/remediation/rules/dumps.hpp"

#include "messages/nodeset.hpp"
#include "storage/plan_index.hpp"

namespace muster::remediation {
namespace {

using storage::number_key;
using storage::transaction;

constexpr std::uint64_t max_named_dumps = 100'000;

value remove(transaction& change, std::uint64_t number, const dump_record& dump,
             const char* reason) {
  value row = value::object{{"id", number}, {"sha256", dump.sha256}, {"size", dump.size}};
  if (reason != nullptr) {
    change.erase<dump_record>(number_key(number));
    change.emit("dump.removed", dump.node, value{row}.set("reason", reason));
  }
  return std::move(row.set("node", change.plan()->label_of(dump.node)));
}

}  // namespace

std::uint64_t awaited_dump(transaction& change, const std::string& node) {
  const auto queue = change.get<node_queue>(node);
  const auto request =
      queue ? change.get<repair_request>(number_key(queue->requests.front())) : std::nullopt;
  if (!request || request->phase != request_phase::acting)
    return 0;
  const auto& step = request->steps.back();
  return step.action == "dump" && !step.outcome &&
                 change.get<batch_record>(number_key(step.batch))->command.empty()
             ? queue->requests.front()
             : 0;
}

result<> record_dump(transaction& change, const std::string& node, std::uint64_t number,
                     const result<dump_record>& core) {
  if (awaited_dump(change, node) != number)
    return fail(error_kind::conflict, "the hub is no longer waiting for this core");
  auto request = change.get<repair_request>(number_key(number)).value();
  auto& step = request.steps.back();
  change.follow({change.unchecked().find(repair_request::table, number_key(number)).version});
  if (core) {
    const auto id = storage::next_number(change, dump_record::table);
    auto dump = *core;
    dump.job = request.job;
    change.put(number_key(id), dump);
    change.emit("dump.stored", node,
                value::object{
                    {"id", id}, {"request", number}, {"sha256", dump.sha256}, {"size", dump.size}});
    step = {step.action, step.batch, step_outcome::done, fmt::format("dump {}", id)};
  } else {
    step = {step.action, step.batch, step_outcome::skipped, core.error().message};
    change.emit("dump.skipped", node, value::object{{"request", number}, {"reason", step.detail}});
  }
  change.put(number_key(number), request);
  return {};
}

result<value> remove_dumps(transaction& change, const api_call& call) {
  const auto ids = nodeset::parse(call["id"]);
  if (!ids || ids->empty() || ids->size() > max_named_dumps)
    return fail("name dumps by their ids, as in 7 or [1-4],9");
  result<value> rows = value{value::array{}};
  ids->for_each([&](std::string_view id) {
    const auto number = parse_unsigned(id).value_or(0);
    const auto dump = change.get<dump_record>(number_key(number));
    if (!dump)
      rows = fail(error_kind::not_found, "there is no dump {}; none was removed", printable(id));
    else if (rows)
      rows->push(remove(change, number, *dump, call.is_true("dry_run") ? nullptr : "by request"));
  });
  return rows;
}

value expire_dumps(transaction& change, timestamp before) {
  value rows = value::array{};
  change.whole<dump_record>().each<dump_record>([&](std::string_view key, const dump_record& dump) {
    if (dump.time < before)
      rows.push(remove(change, storage::number_of_key(key), dump, "its time is up"));
  });
  return rows;
}

}  // namespace muster::remediation
