// The protocol of a controller's actor, as it travels between the hub and a worker.
#pragma once

#include "actors/hardware/rules/roster.hpp"
#include "messages/names_of.hpp"

namespace muster::hardware::wire {

struct start {
  controller_plan planned;
  controller_record record;
  std::optional<std::string> placed_origin;
  std::string announced_origin;
  std::int64_t due_in_us = 0;
  std::int64_t poll_interval_us = 0;
  std::int64_t walk_interval_us = 0;

  static void fields(auto& self, auto&& field) {
    field("planned", self.planned);
    field("record", self.record);
    field("placed_origin", self.placed_origin);
    field("announced_origin", self.announced_origin);
    field("due_in_us", self.due_in_us);
    field("poll_interval_us", self.poll_interval_us);
    field("walk_interval_us", self.walk_interval_us);
  }
};

enum class input_kind {
  turn,
  errand,
  announced,
  left,
  changed,
  plan,
  access,
  recorded,
  rotated,
  subscribed,
  node_answer
};
constexpr auto names_of(input_kind /*tag*/) {
  return name_list("turn", "errand", "announced", "left", "changed", "plan", "access", "recorded",
                   "rotated", "subscribed", "node_answer");
}

/// A `controller_input`. The actor takes only the text of an error.
struct input {
  input_kind what = input_kind::turn;
  bool reads_meters = false;
  std::optional<std::string> fault;
  std::optional<errand> asked;
  std::string origin;
  std::optional<controller_plan> planned;
  std::optional<access> granted;
  std::optional<recorded_visit> recorded;
  sequence cause = 0;
  std::string node;
  rechecks others;

  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("reads_meters", self.reads_meters);
    field("fault", self.fault);
    field("asked", self.asked);
    field("origin", self.origin);
    field("planned", self.planned);
    field("granted", self.granted);
    field("recorded", self.recorded);
    field("cause", self.cause);
    field("node", self.node);
    field("others", self.others);
  }
};

/// A `visit_outcome`, whose `seen` is in one of two members.
struct outcome : visit_outcome {
  std::optional<observation> observed;
  std::optional<failure> fault;

  static void fields(auto& self, auto&& field) {
    field("origin", self.origin);
    field("used", self.used);
    field("observed", self.observed);
    field("fault", self.fault);
    field("walked", self.walked);
    field("node_ids", self.node_ids);
    field("rechecking", self.rechecking);
    field("slot_absent", self.slot_absent);
    field("unplugged", self.unplugged);
  }
};

struct errand_done : visit_result {
  std::uint64_t id = 0;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("status", self.status);
    field("fault", self.fault);
    field("problems", self.problems);
  }
};

struct follow_up {
  std::string place;
  errand::kind what = errand::kind::rescan;

  static void fields(auto& self, auto&& field) {
    field("place", self.place);
    field("what", self.what);
  }
};

enum class effect_kind { access, record, rotation, subscription, tell_node, wish, report };
constexpr auto names_of(effect_kind /*tag*/) {
  return name_list("access", "record", "rotation", "subscription", "tell_node", "wish", "report");
}

/// A `controller_effect`.
struct effect {
  effect_kind what = effect_kind::access;
  std::optional<redfish::target> to;
  std::optional<redfish::certificate> shown;
  std::optional<outcome> visited;
  std::string user;
  std::string by;
  std::string event_service;
  std::string node;
  std::optional<holder_news> news;
  std::optional<std::int64_t> due_in_us;
  urgency level = urgency::routine;
  bool ends_turn = false;
  std::vector<errand_done> done;
  std::vector<follow_up> follow_ups;

  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("to", self.to);
    field("shown", self.shown);
    field("visited", self.visited);
    field("user", self.user);
    field("by", self.by);
    field("event_service", self.event_service);
    field("node", self.node);
    field("news", self.news);
    field("due_in_us", self.due_in_us);
    field("level", self.level);
    field("ends_turn", self.ends_turn);
    field("done", self.done);
    field("follow_ups", self.follow_ups);
  }
};

struct sample : power_sample {
  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("watts", self.watts);
    field("is_on", self.is_on);
  }
};

/// All that one input has brought about.
struct step {
  std::vector<effect> effects;
  std::vector<sample> samples;

  static void fields(auto& self, auto&& field) {
    field("effects", self.effects);
    field("samples", self.samples);
  }
};

}  // namespace muster::hardware::wire
