#include "actors/cabling/rules/hosted_switch.hpp"

namespace muster::cabling {
namespace {

struct start {
  std::int64_t interval_us = 0;

  static void fields(auto& self, auto&& field) { field("interval_us", self.interval_us); }
};

/// From the hub: a poke, unless it answers.
struct to_hosted_switch {
  bool is_trusted = false;
  std::optional<snmp::target> target;
  /// The reading is over, with or without a target.
  std::optional<reach> stored;

  static void fields(auto& self, auto&& field) {
    field("is_trusted", self.is_trusted);
    field("target", self.target);
    field("stored", self.stored);
  }
};

/// To the hub: a wish for the target, unless it has what came of it.
struct from_hosted_switch {
  std::optional<switch_reading> reading;
  std::optional<failure> fault;

  static void fields(auto& self, auto&& field) {
    field("reading", self.reading);
    field("fault", self.fault);
  }
};

class hosted_switch {
 public:
  hosted_switch(const std::string& xname, start from, actor_site site)
      : xname_{xname},
        site_{std::move(site)},
        machine_{xname, std::chrono::microseconds{from.interval_us}} {
    handle(alarm{});
  }

  void hear(const to_hosted_switch& said) {
    if (said.stored)
      return handle(reading_stored{switch_news{.status = *said.stored}});
    if (!said.target)
      return handle(poke{said.is_trusted});
    site_.call({.task = device_task::read_switch, .xname = xname_, .to_switch = said.target},
               [this](const device_answer& got) {
                 site_.to_hub(encode(got.fault ? from_hosted_switch{.fault = got.fault}
                                               : from_hosted_switch{got.ports}));
               });
  }

 private:
  /// The hub makes the report, since it has the news.
  void handle(switch_input input) {
    const auto now = site_.now();
    const auto effects = machine_.handle(std::move(input), now);
    if (effects.wake_at)
      site_.after(std::chrono::ceil<std::chrono::milliseconds>(*effects.wake_at - now),
                  [this] { handle(alarm{}); });
    if (effects.read)
      site_.to_hub(encode(from_hosted_switch{}));
  }

  std::string xname_;
  actor_site site_;
  switch_machine machine_;
};

}  // namespace

outlet host_switch(const actor_order& order, actor_site site) {
  const auto actor = std::make_shared<hosted_switch>(
      order.xname, decode_or_fail<start>(order.start), std::move(site));
  return
      [actor](const std::string& bytes) { actor->hear(decode_or_fail<to_hosted_switch>(bytes)); };
}

actor_order order_for(const std::string& xname, std::uint64_t generation,
                      std::chrono::microseconds interval) {
  return {std::string{hosted_kind}, xname, generation, encode(start{interval.count()})};
}

std::string pack(poke message) {
  return encode(to_hosted_switch{message.is_trusted});
}

cluster::remote_handlers hearing_of(const std::string& xname, const switch_liaison& hub) {
  /// The actor has one request outstanding.
  struct reading {
    instant began;
    std::string ip;
  };
  const auto heard = [=, last = std::make_shared<reading>()](const std::string& bytes,
                                                             const outlet& answer) {
    const auto done = [=](result<switch_news> stored) {
      auto news = news_of(xname, std::move(stored));
      const auto status = news.status;
      hub.report({xname, last->began, std::move(news)});
      answer(encode(to_hosted_switch{.stored = status}));
    };
    auto said = decode<from_hosted_switch>(bytes);
    if (!said)
      return hub.failed(said.error().message);
    if (said->reading)
      return hub.store(last->ip, std::move(*said->reading), done);
    if (said->fault)
      return hub.store(last->ip, std::unexpected{*said->fault}, done);
    last->began = hub.now();
    const auto pass_on = [=](const snmp::target& to) {
      last->ip = to.address.host;
      answer(encode(to_hosted_switch{.target = to}));
    };
    hub.find(pass_on, done);
  };
  return {heard, hub.failed};
}

}  // namespace muster::cabling
