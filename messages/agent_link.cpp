#include "messages/agent_link.hpp"

#include <algorithm>

#include "messages/codec.hpp"

namespace muster {
namespace {

constexpr std::size_t max_word_bytes = 64;

bool is_word(std::string_view text) {
  return text.size() <= max_word_bytes && printable(text) == text;
}

bool are_in_bounds(const host_adapters& all) {
  bool fits = all.ports.size() <= max_host_adapters;
  for (const auto& port : all.ports)
    host_adapter::fields(port, [&](auto, const std::string& text) {
      fits &= text.size() <= 3 * max_adapter_text_bytes;
    });
  return fits;
}

void cut_to_size(std::string& text) {
  text = printable(text);
  if (text.size() <= max_result_text_bytes)
    return;
  auto end = max_result_text_bytes - 3;
  while (utf8_length(std::string_view{text}.substr(end)) == 0)
    --end;
  text.resize(end);
  text += "...";
}

}  // namespace

check_report report_of(std::uint64_t number, std::vector<check_result> results) {
  const auto passed = [](const check_result& one) { return one.outcome == check_verdict::passed; };
  std::erase_if(results, [&](const check_result& one) { return passed(one) && !one.slow; });
  if (results.size() > max_reported_results) {
    std::ranges::stable_partition(
        results, [&](const auto& one) { return !passed(one) && one.action != check_action::log; });
    results.resize(max_reported_results);
  }
  for (auto& one : results)
    for (auto* text : {&one.id, &one.check, &one.expected, &one.observed, &one.detail})
      cut_to_size(*text);
  return {number, std::move(results)};
}

result<agent_message> read_agent_message(std::string_view frame) {
  auto read = decode<agent_message>(frame);
  if (!read)
    return read;
  auto& [hello, adapters, heartbeat, goodbye, checked, executed, hook, scratch, holdings] = *read;
  if (!hello && !adapters && heartbeat.empty() && !goodbye && !checked && !executed && !hook &&
      !scratch && !holdings)
    return fail("it says nothing that is known");
  if (hello && (hello->boot_id.empty() || !is_word(hello->boot_id) || !is_word(hello->version)))
    return fail("the boot id or the version is not valid");
  if (hook && hook->what != hook_kind::health && (!is_job_id(hook->job.id) || !is_word(hook->user)))
    return fail("the job's id or user is not valid");
  if (adapters && !are_in_bounds(*adapters))
    return fail("the list of adapters is too long");
  if (executed && executed->output.size() > max_exec_output_bytes)
    return fail("the output is too long");
  if (scratch)
    cut_to_size(scratch->reason);
  if (holdings && std::ranges::any_of(holdings->held, [](const scratch_holding& one) {
        return !is_scratch_job(one.id.job) || !is_word(one.dead);
      }))
    return fail("a scratch holding is not valid");
  if (executed)
    cut_to_size(executed->fault);
  if (checked)
    checked = report_of(checked->number, std::move(checked->results));
  return read;
}

std::string objection_to(const agent_hello& hello, std::uint32_t oldest) {
  if (std::max(hello.protocol, 1U) < oldest)
    return fmt::format(
        "the agent of release {} is too old for this hub; put a newer one into the image",
        hello.version);
  if (hello.oldest_protocol > agent_protocol)
    return fmt::format("the agent of release {} is too new for this hub; upgrade the hub first",
                       hello.version);
  return {};
}

bool is_job_id(std::string_view text) {
  const auto is_allowed = [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view{"-_.+"}.contains(static_cast<char>(letter));
  };
  return !text.empty() && text.size() <= max_word_bytes && std::ranges::all_of(text, is_allowed);
}

}  // namespace muster
