#include "runtime/infiniband/sweep.hpp"

#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <functional>

#include "messages/fabric/counters.hpp"
#include "runtime/infiniband/mad_port.hpp"
#include "runtime/infiniband/port_info.hpp"

namespace muster::infiniband {
namespace {

using fabric::guid;
using fabric::port_state;

/// In a lookout's ports, it stands for the device's manager.
constexpr char manager_mark = '\xff';
constexpr unsigned lids_per_block = 64;
constexpr unsigned keys_per_block = 32;
constexpr unsigned max_key_blocks = 16;
constexpr unsigned discovery_window = 4;

/// In the order of `counter_kinds`.
constexpr std::array<MAD_FIELDS, fabric::counter_kinds.size()> counter_fields{
    IB_PC_ERR_SYM_F,       IB_PC_LINK_RECOVERS_F,  IB_PC_LINK_DOWNED_F,    IB_PC_ERR_RCV_F,
    IB_PC_ERR_PHYSRCV_F,   IB_PC_ERR_SWITCH_REL_F, IB_PC_XMT_DISCARDS_F,   IB_PC_ERR_XMTCONSTR_F,
    IB_PC_ERR_RCVCONSTR_F, IB_PC_ERR_LOCALINTEG_F, IB_PC_ERR_EXCESS_OVR_F, IB_PC_VL15_DROPPED_F};

std::string path_to(const ibnd_node_t& node) {
  const auto& route = node.path_portid.drpath;
  return {route.p + 1, route.p + 1 + route.cnt};
}

port_facts facts_of(const ibnd_port_t& own) {
  const auto* first = own.node->type == IB_NODE_SWITCH ? own.node->ports[0] : nullptr;
  return facts_in(own.info, first != nullptr ? first->info : own.info, own.ext_info);
}

class heavy_sweep {
 public:
  heavy_sweep(const ibnd_fabric_t& scan, const mad_port& port, bool reads_keys)
      : scan_{scan}, port_{port}, reads_keys_{reads_keys} {}

  fabric::sweep_report run() {
    auto& net = report_.found;
    net.head.origin = static_cast<guid>(scan_.from_node->guid);
    net.head.managers.emplace();
    for (auto* node = scan_.nodes; node != nullptr; node = node->next)
      add_device(*node);
    net.sort();
    port_.ask(questions_);
    for (std::size_t at = 0; at < questions_.size(); ++at)
      takers_[at](questions_[at]);
    std::ranges::sort(*net.head.managers, {}, &fabric::manager::port_id);
    std::ranges::sort(net.head.dead_spots, {},
                      [](const auto& one) { return std::pair{one.device_id, one.number}; });
    return std::move(report_);
  }

 private:
  /// `take` gets the device that the question is about, once all are answered.
  void ask(guid id, question one, std::function<void(fabric::device&, question&)> take) {
    questions_.push_back(std::move(one));
    takers_.emplace_back([this, id, take = std::move(take)](question& answered) {
      take(*report_.found.find(id), answered);
    });
  }

  void add_device(ibnd_node_t& node) {
    const bool is_switch = node.type == IB_NODE_SWITCH;
    fabric::device made{
        .id = static_cast<guid>(node.guid),
        .kind = is_switch                     ? fabric::device_kind::switch_
                : node.type == IB_NODE_ROUTER ? fabric::device_kind::router
                                              : fabric::device_kind::adapter,
        .description = node.nodedesc,
        .system = static_cast<guid>(mad_get_field64(node.info, 0, IB_NODE_SYSTEM_GUID_F)),
        .vendor = mad_get_field(node.info, 0, IB_NODE_VENDORID_F),
        .model = mad_get_field(node.info, 0, IB_NODE_DEVID_F),
        .port_count = static_cast<std::uint8_t>(node.numports),
        .lid = is_switch ? node.smalid : std::uint16_t{0},
        .lmc = is_switch ? node.smalmc : std::uint8_t{0}};
    if (is_switch)
      report_.lookouts.push_back({path_to(node)});
    bool is_whole = true;
    for (int number = is_switch ? 0 : 1; number <= node.numports; ++number) {
      const auto* own = node.ports[number];
      is_whole &= own != nullptr || !is_switch;
      if (own != nullptr)
        add_port(made, *own);
    }
    if (!is_whole)
      report_.found.head.dead_spots.push_back({made.id});
    if (is_switch)
      ask_for_routes(node);
    report_.found.devices.push_back(std::move(made));
  }

  /// An adapter answers for a port only to what comes in through that port.
  std::string path_through(const ibnd_port_t& own) const {
    const auto* far = own.remoteport;
    if (own.node->type == IB_NODE_SWITCH || far == nullptr || far->node->type != IB_NODE_SWITCH ||
        (own.node == scan_.from_node && own.portnum == scan_.from_portnum))
      return path_to(*own.node);
    return path_to(*far->node) + static_cast<char>(far->portnum);
  }

  void add_port(fabric::device& owner, const ibnd_port_t& own) {
    const auto number = static_cast<std::uint8_t>(own.portnum);
    const auto path = path_through(own);
    const auto facts = facts_of(own);
    if (!owner.is_switch())
      report_.lookouts.push_back({path});
    auto& watch = report_.lookouts.back();
    watch.ports += static_cast<char>(number);
    watch.digest = digest_port(watch.digest, own.info);
    if (owner.is_switch() == (number == 0) && runs_manager(own.info))
      ask_for_manager(owner.id, static_cast<guid>(own.guid), path);
    if (number == 0)
      return;
    auto& made = owner.port_for(number);
    made.state = facts.state;
    if (!owner.is_switch())
      std::tie(made.id, made.lid, made.lmc) = std::tuple{own.guid, own.base_lid, own.lmc};
    if (facts.state <= port_state::down)
      return;
    made.active = facts.active.best();
    if (const auto* far = own.remoteport) {
      const auto other = facts_of(*far);
      made.peer = static_cast<guid>(far->node->guid);
      made.peer_port = static_cast<std::uint8_t>(far->portnum);
      made.ceiling = (facts.supported & other.supported).best();
      made.expected = least_of((facts.enabled & other.enabled).best(), made.ceiling);
      ask_for_counters(owner.id, number, owner.is_switch() ? owner.lid : made.lid, facts.state);
    } else {
      ask_behind(owner.id, number, path);
    }
    if (reads_keys_ && owner.is_host())
      ask_for_keys(*own.node, number, path);
  }

  /// A port that is up and has no peer leads to a device that is silent, or to a second one with a
  /// GUID that the scan has seen already.
  void ask_behind(guid id, std::uint8_t number, const std::string& path) {
    ask(id, {IB_ATTR_NODE_INFO, 0, path + static_cast<char>(number)},
        [this, number](fabric::device& owner, question& one) {
          const auto peer =
              static_cast<guid>(mad_get_field64(one.answer.data(), 0, IB_NODE_GUID_F));
          const auto far =
              static_cast<std::uint8_t>(mad_get_field(one.answer.data(), 0, IB_NODE_LOCAL_PORT_F));
          const auto* twin = one.is_answered ? report_.found.find(peer) : nullptr;
          if (twin == nullptr || twin->port_at(far) == nullptr || twin->port_at(far)->peer == 0)
            return report_.found.head.dead_spots.push_back({owner.id, number});
          owner.port_for(number).peer = peer;
          owner.port_for(number).peer_port = far;
        });
  }

  void ask_for_manager(guid id, guid port_id, const std::string& path) {
    ask(id, {IB_ATTR_SMINFO, 0, path}, [this, port_id, path](fabric::device& owner, question& one) {
      auto& watch = report_.lookouts.emplace_back(path, std::string{manager_mark});
      if (!one.is_answered)
        return;
      watch.digest = digest_manager(0, one.answer);
      auto found = manager_in(one.answer);
      found.port_id = port_id;
      found.device_id = owner.id;
      report_.found.head.managers->push_back(found);
    });
  }

  void ask_for_counters(guid id, std::uint8_t number, std::uint16_t lid, port_state state) {
    if (state != port_state::active || !fabric::is_usable(lid))
      return;
    ask(id, {IB_GSI_PORT_COUNTERS, number, "", lid},
        [number](fabric::device& owner, question& one) {
          if (one.is_answered)
            for (const auto which : counter_fields)
              owner.port_for(number).counters.push_back(mad_get_field(one.answer.data(), 0, which));
        });
  }

  /// A table of which a block is lost is left out whole.
  void ask_for_routes(ibnd_node_t& node) {
    const auto top = std::min<unsigned>(mad_get_field(node.switchinfo, 0, IB_SW_LINEAR_FDB_TOP_F),
                                        fabric::last_unicast_lid);
    for (unsigned first = 0; first <= top && top > 0; first += lids_per_block)
      ask(static_cast<guid>(node.guid),
          {IB_ATTR_LINEARFORWTBL, first / lids_per_block, path_to(node)},
          [first, top](fabric::device& owner, question& one) {
            if (one.is_answered && owner.routes.size() == first)
              owner.routes.append(one.answer.begin(),
                                  one.answer.begin() + std::min(lids_per_block, top + 1 - first));
            else
              owner.routes.clear();
          });
  }

  void ask_for_keys(ibnd_node_t& node, std::uint8_t number, const std::string& path) {
    const auto room = mad_get_field(node.info, 0, IB_NODE_PARTITION_CAP_F);
    for (unsigned block = 0; block * keys_per_block < room && block < max_key_blocks; ++block)
      ask(static_cast<guid>(node.guid), {IB_ATTR_PKEY_TBL, block, path},
          [number, block](fabric::device& owner, question& one) {
            auto& keys = owner.port_for(number).keys;
            if (block == 0)
              keys.emplace();
            if (!one.is_answered)
              keys.reset();
            for (std::size_t at = 0; keys && at < one.answer.size(); at += 2)
              if (const auto key =
                      static_cast<std::uint16_t>(one.answer[at] << 8U | one.answer[at + 1]);
                  key != 0)
                keys->push_back(key);
          });
  }

  const ibnd_fabric_t& scan_;
  const mad_port& port_;
  bool reads_keys_;
  fabric::sweep_report report_;
  std::vector<question> questions_;
  std::vector<std::function<void(question&)>> takers_;
};

result<fabric::sweep_report> sweep_heavily(const fabric::sweep_order& order) {
  ibnd_config_t config{.max_smps = discovery_window,
                       .timeout_ms = mad_port::timeout_ms,
                       .retries = mad_port::retries,
                       .flags = IBND_CONFIG_MLX_EPI};
  auto name = order.device;
  const std::unique_ptr<ibnd_fabric_t, void (*)(ibnd_fabric_t*)> scan{
      ibnd_discover_fabric(name.empty() ? nullptr : name.data(), order.port, nullptr, &config),
      ibnd_destroy_fabric};
  const auto port = mad_port::open(order.device, order.port);
  if (!port)
    return pass(port);
  if (!scan || scan->from_node == nullptr)
    return fail("the local InfiniBand port does not answer");
  if (scan->nodes->next == nullptr && scan->from_node->type != IB_NODE_SWITCH)
    return fail("the local InfiniBand port is down, or nothing answers behind it");
  return heavy_sweep{*scan, *port, order.reads_keys}.run();
}

result<fabric::sweep_report> sweep_lightly(const fabric::sweep_order& order) {
  const auto port = mad_port::open(order.device, order.port);
  if (!port)
    return pass(port);
  constexpr std::size_t lookouts_per_batch = 64;
  // In batches, so that it does not wait out the timeouts of all that lies behind a lost cable.
  for (std::span rest{order.lookouts}; !rest.empty();) {
    const auto batch = rest.first(std::min(lookouts_per_batch, rest.size()));
    rest = rest.subspan(batch.size());
    std::vector<question> questions;
    for (const auto& watch : batch)
      for (const char number : watch.ports)
        questions.push_back(number == manager_mark
                                ? question{IB_ATTR_SMINFO, 0, watch.path}
                                : question{IB_ATTR_PORT_INFO, number & 0xffU, watch.path});
    port->ask(questions);
    auto next = questions.begin();
    for (const auto& watch : batch) {
      std::int64_t digest = 0;
      for (const auto end = next + std::ssize(watch.ports); next != end; ++next)
        if (next->is_answered)
          digest = (next->attribute == IB_ATTR_SMINFO ? digest_manager : digest_port)(digest,
                                                                                      next->answer);
      if (digest != watch.digest)
        return fabric::sweep_report{.has_changed = true};
    }
  }
  return {};
}

/// Omni-Path and Ethernet adapters are in the same class of devices.
bool has_infiniband() {
  char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];
  const int count = umad_init() < 0 ? 0 : umad_get_cas_names(names, UMAD_MAX_DEVICES);
  bool found = false;
  for (int at = 0; at < count; ++at) {
    umad_ca_t adapter{};
    if (std::string_view{names[at]}.starts_with("hfi") || umad_get_ca(names[at], &adapter) < 0)
      continue;
    for (const auto* own : adapter.ports)
      found |= own != nullptr && std::string_view{own->link_layer} != "Ethernet";
    umad_release_ca(&adapter);
  }
  return found;
}

}  // namespace

fabric::sweep_report sweep(const fabric::sweep_order& order) {
  if (!has_infiniband())
    return {.fault = "this machine has no InfiniBand adapter", .has_no_adapter = true};
  auto report = order.lookouts.empty() ? sweep_heavily(order) : sweep_lightly(order);
  return report ? std::move(*report) : fabric::sweep_report{.fault = report.error().message};
}

}  // namespace muster::infiniband
