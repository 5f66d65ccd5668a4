// Links that are missing, stuck or slower than they should be.
#include <algorithm>

#include "messages/fabric/checks.hpp"

namespace muster::fabric {
namespace {

/// Where more than one link in so many is slow, the mix is taken to be meant.
constexpr std::size_t links_per_outlier = 7;

using tally = std::map<rate, std::size_t>;

/// The rate of most of a group, if `own` is a rare exception to it.
rate usual_in(const tally& group, rate own) {
  std::pair<std::size_t, rate> most;
  std::size_t total = 0;
  for (const auto& [one, count] : group) {
    most = std::max(most, std::pair{count, one});
    total += count;
  }
  const auto alike = group.at(own);
  // Nobody builds with single lanes beside wider links.
  const bool is_rare = (alike == 1 && most.first > 1) || alike * links_per_outlier <= total;
  if (own.width == 1 && group.rbegin()->first.width > 1)
    return group.rbegin()->first;
  return is_rare && own.gbps() < most.second.gbps() ? most.second : own;
}

/// Judges a link by those that should be like it, for want of a plan.
class siblings {
 public:
  explicit siblings(const graph& whole) : whole_{whole} {
    for (const auto& one : whole.links) {
      if (one.missing || one.is_virtual || !one.active.is_known())
        continue;
      if (whole.joins_switches(one)) {
        ++parallel_[{one.a.device, one.b.device}][one.active];
        ++trunks_[one.a.device][one.active];
        ++trunks_[one.b.device][one.active];
      } else {
        ++hosts_[{one.a.device, whole[one.b.device].model}][one.active];
        ++hosts_[{nowhere, whole[one.b.device].model}][one.active];
      }
    }
  }

  rate usual_for(const link& one) const {
    if (!one.active.is_known())
      return {};
    if (whole_.joins_switches(one)) {
      // The lesser, since an old switch is slow on all its links.
      const auto of_both = least_of(usual_in(trunks_.at(one.a.device), one.active),
                                    usual_in(trunks_.at(one.b.device), one.active));
      return most_of(of_both, parallel_.at({one.a.device, one.b.device}).rbegin()->first);
    }
    const auto& beside = hosts_.at({one.a.device, whole_[one.b.device].model});
    std::size_t count = 0;
    for (const auto& [any, alike] : beside)
      count += alike;
    return usual_in(count > 2 ? beside : hosts_.at({nowhere, whole_[one.b.device].model}),
                    one.active);
  }

 private:
  const graph& whole_;
  std::map<std::pair<index, index>, tally> parallel_;
  std::map<index, tally> trunks_;
  /// By switch, or `nowhere` for all, and by the adapter's model.
  std::map<std::pair<index, std::uint32_t>, tally> hosts_;
};

std::string shortfall_of(const link& one, const planned_cable* planned, const siblings& others) {
  const auto short_of = [&](rate wanted, std::string_view source) {
    return fmt::format("runs at {} ({:.4g} Gb/s), where {} {}", to_string(one.active),
                       one.active.gbps(), source, to_string(most_of(one.active, wanted)));
  };
  if (one.a.at != nullptr && one.b.at != nullptr && one.a.at->line != 0 &&
      one.a.at->active.is_known() && one.b.at->active.is_known() &&
      one.a.at->active != one.b.at->active)
    return fmt::format("has ends that disagree: {} in line {}, {} in line {}",
                       to_string(one.a.at->active), one.a.at->line, to_string(one.b.at->active),
                       one.b.at->line);
  if (planned != nullptr && !planned->wanted.empty())
    return one.active.falls_short_of(planned->wanted) ? short_of(planned->wanted, "the plan has")
                                                      : "";
  const auto& known = one.a.at != nullptr ? *one.a.at : *one.b.at;
  if (one.active.falls_short_of(known.expected))
    return short_of(known.expected, "both ends can do");
  const auto usual = others.usual_for(one);
  if (usual.empty() || !one.active.falls_short_of(least_of(usual, known.ceiling)))
    return "";
  return short_of(least_of(usual, known.ceiling), "links like it have");
}

}  // namespace

finding about_link(const graph& whole, const link& one, problem kind, std::string_view text) {
  finding made{kind, whole.id_of(one), fmt::format("{} {}", whole.text_of(one), text)};
  for (const auto& end : {one.a, one.b})
    if (const auto& at = whole[end.device]; !at.host.empty())
      made.nodes.push_back(at.node.empty() ? at.host : at.node);
  return made;
}

void check_links(const graph& whole, const expectations& wanted, findings& out) {
  const auto planned = check_plan(whole, wanted, out);
  const siblings others{whole};
  for (index place = 0; place < whole.links.size(); ++place) {
    const auto& one = whole.links[place];
    const auto& node = whole[one.b.device].node;
    if (one.is_virtual || (one.missing && !node.empty() && wanted.is_off && wanted.is_off(node)))
      continue;
    if (one.missing) {
      out.push_back(about_link(whole, one, problem::missing, "is missing"));
      continue;
    }
    if (one.state == port_state::init || one.state == port_state::armed)
      out.push_back(about_link(
          whole, one, problem::stuck_in_init,
          fmt::format("is up but stuck in {}: no manager has activated it", name_of(one.state))));
    if (const auto text = shortfall_of(one, planned[place], others); !text.empty())
      out.push_back(about_link(whole, one, problem::degraded, text));
  }
}

}  // namespace muster::fabric
