// SSDP: the blades announce themselves, and so do strangers that come and go.
#include "actors/discovery/rules/announcers.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

using namespace discovery;

constexpr int stranger_count = 3;

announcement of_stranger(int number, bool is_alive) {
  const auto ip = fmt::format("203.0.113.{}", number);
  return {is_alive, ip, ip, 443, true, "", fmt::format("stranger-{}", number), 40};
}

struct paper_network final : scene {
  paper_network(world& within, paper_room& blades) : time{within}, room{blades} {}

  void live() override {
    const auto second = time.now().time_since_epoch() / 1s;
    for (int number = 1; number <= node_count; ++number)
      if (const auto& one = room.node(number);
          (second + number) % 150 == 0 && !one.is_pulled && time.now() >= one.silent_until)
        sent.push_back({true, fmt::format("198.51.100.{}", number), fmt::format("bmc{}", number),
                        443, true, "", one.pin, 400});
    for (int number = 1; number <= stranger_count; ++number) {
      const bool moves = time.strikes(fault::hardware, 0.005);
      if (moves && strangers.erase(number) == 0)
        strangers.insert(number);
      if (strangers.contains(number) ? moves || second % 15 == 0 : moves && time.chance(0.5))
        sent.push_back(of_stranger(number, strangers.contains(number)));
    }
  }

  std::unique_ptr<hub_part> start(paper_hub& hub) override;

  world& time;
  paper_room& room;
  std::set<int> strangers;
  std::vector<announcement> sent;
};

class discovery_rules final : public hub_part {
 public:
  discovery_rules(paper_hub& hub, paper_network& network) : hub_{hub}, network_{network} {
    network.sent.clear();
    const auto view = hub.journal.latest();
    known_.use(std::make_shared<const locator>(view.plan()), hub.time.now());
    view.each<unexpected_record>([&](std::string_view address, const auto& record) {
      known_.restore(record, hub.time.now());
      inherited_.emplace(address);
    });
  }

  void tick() override {
    for (const auto& heard : std::exchange(network_.sent, {}))
      hub_.time.send_datagram([=, this] { hear(heard); });
    known_.expire(hub_.time.now());
    store_changes();
    pass_hints();
  }

  void follow(const changes& news) override {
    hub_.time.tally["strangers listed"] +=
        std::ranges::count(news, unexpected_record::table, &storage::record_change::table);
  }

  std::string unrest() override {
    std::set<std::string> listed;
    hub_.journal.latest().each<unexpected_record>(
        [&](std::string_view address, const auto&) { listed.emplace(address); });
    for (const int number : network_.strangers)
      if (const auto address = address_of(of_stranger(number, true)); listed.erase(address) == 0)
        return fmt::format("the stranger at {} is not listed", address);
    // One that has left while the hub was down stays for as long as an announcement may hold.
    std::erase_if(listed, [&](auto& address) {
      return inherited_.contains(address) &&
             hub_.time.now() - started_ <= announcers::default_max_age;
    });
    return listed.empty()
               ? ""
               : fmt::format("a stranger is listed at {}, and none is there", *listed.begin());
  }

 private:
  void hear(const announcement& heard) {
    known_.hear(heard, hub_.time.now());
    inherited_.erase(address_of(heard));
    pass_hints();
    if (heard.host.starts_with("bmc"))
      require(hub_.time.now() - hinted_[number_of(heard.host)] <= announcers::repeat_window,
              "{} has announced itself, and its controller has no hint", heard.host);
  }

  void pass_hints() {
    for (const auto& hint : known_.take_hints()) {
      hub_.time.effect();
      ++hub_.time.tally["hints"];
      if (hint.what == controller_hint::kind::announced)
        hinted_[number_of(hint.xname)] = hub_.time.now();
      hub_.send_hint(hint);
    }
  }

  void store_changes() {
    auto taken = is_storing_ ? unexpected_changes{} : known_.take_changes(hub_.time.now());
    if (taken.empty())
      return;
    is_storing_ = true;
    hub_.journal.update<void>(
        "muster",
        [taken = std::move(taken)](transaction& change) {
          store_unexpected(change, taken);
          return result<>{};
        },
        [this](const result<>& stored, sequence) {
          is_storing_ = false;
          if (!stored)
            known_.take_back();
        });
  }

  paper_hub& hub_;
  paper_network& network_;
  announcers known_;
  bool is_storing_ = false;

  instant started_ = hub_.time.now();
  /// Listed at the start, and not heard since.
  std::set<std::string> inherited_;
  std::map<int, instant> hinted_;
};

std::unique_ptr<hub_part> paper_network::start(paper_hub& hub) {
  return std::make_unique<discovery_rules>(hub, *this);
}

}  // namespace

std::unique_ptr<scene> discovery_scene(world& time, paper_room& room, paper_journal& /*journal*/) {
  return std::make_unique<paper_network>(time, room);
}

}  // namespace muster::faults
