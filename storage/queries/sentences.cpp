// Events in plain words, as they concern one node.
#include "messages/event.hpp"
#include "messages/nodeset.hpp"
#include "storage/queries/incident_views.hpp"

namespace muster::storage {
namespace {

class teller {
 public:
  teller(const snapshot& view, const std::string& node, const value& event)
      : view_{view}, node_{node}, event_{event} {}

  std::string tell() const {
    const auto family = split(type_, '.').front();
    if (family == "job")
      return of_job();
    if (family == "checks")
      return of_checks();
    if (family == "request" || family == "batch")
      return of_repair();
    if (family == "power")
      return of_power();
    if (family == "agent")
      return type_ == "agent.booted"      ? "It booted."
             : type_ == "agent.connected" ? "Its agent connected."
             : type_ == "agent.silent"    ? "Its agent fell silent."
             : type_ == "agent.stopped"   ? "Its agent said goodbye, as it does at a shutdown."
                                          : other();
    if (family == "controller")
      return fmt::format("Its controller {} became {}{}.", event_["subject"].text(), text("status"),
                         because("reason"));
    if (family == "incident")
      return of_incident();
    // The hold that follows a finding repeats its words.
    if (family == "failure" || type_ == "fabric.finding")
      return "";
    if (family == "fabric" && !text("text").empty())
      return fmt::format("The fabric changed: {}.", text("text"));
    if (family == "scratch")
      return fmt::format("A job's scratch came to {}{}.", split(type_, '.').back(),
                         because("reason"));
    return family == "node" ? of_node() : other();
  }

 private:
  const std::string& text(std::string_view key) const { return data_[key].text(); }
  std::int64_t number(std::string_view key) const { return data_[key].integer(); }
  std::string because(std::string_view key) const {
    return text(key).empty() ? "" : ": " + text(key);
  }
  std::string who() const { return event_["by"] == by_the_hub ? "Muster" : event_["by"].text(); }
  std::string listed(std::string_view key) const {
    std::vector<std::string> words;
    for (const auto& item : data_[key].items())
      words.push_back(item.text());
    return join(words, ", ");
  }
  /// The member whose nodeset holds the node.
  std::string key_that_names_it() const {
    for (const auto& [key, content] : data_.members())
      if (content.is_text() && nodeset::parse(content.text()).value_or(nodeset{}).contains(node_))
        return key;
    return {};
  }

  std::string of_job() const {
    const bool still_runs = nodeset::parse(text("running")).value_or(nodeset{}).contains(node_);
    return fmt::format("Job {}{} {}.", text("job"),
                       text("user").empty() ? "" : " of " + text("user"),
                       still_runs                  ? "started on it"
                       : data_["failed"].boolean() ? "failed"
                                                   : "ended");
  }

  /// The values are in the record that the event's commit stored.
  std::string of_checks() const {
    if (type_ != "checks.failed")
      return type_ == "checks.passed" ? "It passed its checks." : "";
    const auto then = view_.earlier(event_["seq"].integer()).get<health_record>(node_);
    std::vector<std::string> sentences;
    for (const auto& one : then.value_or(health_record{}).failures) {
      const bool has_values = !one.observed.empty() && !(one.detail.contains(one.observed) &&
                                                         one.detail.contains(one.expected));
      sentences.push_back(fmt::format(
          "The check {} {}: {}{}.", one.check,
          text("mode") == "suspect" ? "still failed" : "failed", one.detail,
          has_values ? fmt::format(" (observed {}, expected {})", one.observed, one.expected)
                     : ""));
    }
    return join(sentences, " ");
  }

  std::string of_repair() const {
    const auto request = number("request");
    if (type_ == "request.filed")
      return fmt::format("{} asked for {}, as request {}{}.",
                         event_["by"] == by_the_hub ? "The checks" : who(), listed("actions"),
                         request, because("reason"));
    if (type_ == "request.joined")
      return fmt::format("{} asked for the same as request {}{}.", who(), request,
                         because("reason"));
    if (type_ == "request.withheld")
      return fmt::format("The checks would have asked for {}, but {}.", listed("actions"),
                         text("reason"));
    if (type_ == "request.booted")
      return text("outcome") == "done"     ? "It came back, and passed its checks."
             : text("outcome") == "failed" ? "It came back, and failed its checks again."
                                           : "It did not come back in time.";
    if (type_ == "batch.started")
      return fmt::format("Muster began the action {}.", text("action"));
    if (type_ == "batch.finished") {
      const auto outcome = key_that_names_it();
      return outcome == "done" ? ""
                               : fmt::format("The action {} ended as {}.", text("action"), outcome);
    }
    if (type_ == "request.admitted")
      return "";
    return fmt::format("Request {} {}{}.", request,
                       type_ == "request.done"     ? "was done"
                       : type_ == "request.failed" ? "failed"
                                                   : "was cancelled",
                       because("reason"));
  }

  std::string of_power() const {
    if (type_ == "power.requested" && event_["by"] != by_the_hub)
      return fmt::format("{} asked for power {}, as operation {}{}.", who(), text("action"),
                         number("operation"), because("reason"));
    if (type_ == "power.outcome")
      return fmt::format("Power {} ended as {}{}.", text("action"), text("outcome"),
                         because("detail"));
    return "";
  }

  std::string of_incident() const {
    if (type_ == "incident.opened" || type_ == "incident.changed")
      return fmt::format("Its failure became part of incident {}, put down to {}.",
                         number("incident"), text("cause"));
    return type_ == "incident.closed"
               ? fmt::format("{} closed incident {}{}.", who(), number("incident"), because("note"))
               : "";
  }

  std::string of_node() const {
    if (type_ == "node.state")
      return text("state") == text("previous_state")
                 ? fmt::format("Its controller set its flag to {}.", text("flag"))
                 : fmt::format("It went from {} to {}.", text("previous_state"), text("state"));
    if (type_ == "node.health")
      return of_hold();
    if (type_ == "node.released")
      return fmt::format("{} released it{}.", who(), because("reason"));
    if (type_ == "node.locked")
      return fmt::format("{} locked it{}.", who(), because("reason"));
    if (type_ == "node.discovered")
      return fmt::format("It was discovered, with the serial {}.", text("serial"));
    if (type_ == "node.replaced")
      return fmt::format("It was replaced: {} took the place of {}.", text("serial"),
                         text("previous_serial"));
    return type_ == "node.removed" ? fmt::format("It was removed{}.", because("reason")) : other();
  }

  std::string of_hold() const {
    if (text("hold") == "released")
      return text("health") == "up" ? "It returned to service."
                                    : fmt::format("The hold of {} ended.", text("owner"));
    const auto holder = text("owner") == checks_owner    ? "The checks"
                        : text("owner") == repairs_owner ? "The repair queue"
                        : event_["by"] == by_the_hub     ? "The " + text("owner")
                        : who() == text("owner")         ? who()
                                                 : fmt::format("{}, for {},", who(), text("owner"));
    return fmt::format("{} made it {}{}.", holder, text("hold"), because("reason"));
  }

  std::string other() const {
    for (const auto* key : {"text", "reason", "detail", "summary"})
      if (!text(key).empty())
        return fmt::format("{}: {}.", type_, text(key));
    return fmt::format("{} was recorded for {}.", type_, event_["subject"].text());
  }

  const snapshot& view_;
  const std::string& node_;
  const value& event_;
  const std::string& type_ = event_["type"].text();
  const value& data_ = event_["data"];
};

}  // namespace

std::string sentence_for(const snapshot& view, const std::string& node, const value& event) {
  return teller{view, node, event}.tell();
}

}  // namespace muster::storage
