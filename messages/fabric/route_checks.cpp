// Follows the forwarding tables from every host to every other. A channel is a switch's exit port;
// a cycle of channels that routes use one after the other is a credit loop.
#include <algorithm>
#include <bitset>

#include "messages/fabric/checks.hpp"

namespace muster::fabric {
namespace {

constexpr index ports_per_switch = 256;
/// One of several equal links is overloaded with this multiple of their mean, and this many more.
constexpr double overload_factor = 1.5;
constexpr double overload_margin = 4;

class route_survey {
 public:
  route_survey(const graph& whole, const switch_graph& switches)
      : whole_{whole},
        switches_{switches},
        channels_(std::size_t{switches.size()} * ports_per_switch),
        senders_(switches.size()) {
    for (const auto& one : whole.links) {
      if (one.missing || one.state == port_state::init)
        continue;
      for (const auto& [near, far] : {std::pair{one.a, one.b}, std::pair{one.b, one.a}})
        if (const auto from = switches.vertex_of[near.device]; from != nowhere)
          channels_[from * ports_per_switch + near.number] = {&one, switches.vertex_of[far.device]};
      if (is_destination(one))
        senders_[switches.vertex_of[one.a.device]].push_back(&one);
    }
    for (const auto& hosts : senders_)
      for (const auto* to : hosts)
        for (index offset = 0; offset < 1U << to->b.at->lmc; ++offset)
          follow_all(*to, to->b.at->lid + offset, offset == 0);
  }

  void report_unreachable(findings& out) const {
    if (broken_pairs_ > 0)
      out.push_back({problem::unreachable, whole_.net.name,
                     fmt::format("{} of adapters cannot be reached, such as {}",
                                 counted(broken_pairs_, "pair"), example_)});
  }

  void report_imbalance(const shape& form, findings& out) const {
    for (index own = 0; own < switches_.size(); ++own) {
      // A leaf's uplinks are as good as each other; elsewhere only parallel cables are.
      std::map<index, std::vector<index>> alike;
      for (auto at = own * ports_per_switch; at < (own + 1) * ports_per_switch; ++at)
        if (const auto next = channels_[at].next; next != nowhere && next != own)
          alike[form.kind == topology::fat_tree && form.levels[own] == 1 && form.levels[next] > 1 &&
                        is_well_connected(own, next)
                    ? nowhere
                    : next]
              .push_back(at);
      const auto load = [&](index at) { return channels_[at].load; };
      for (const auto& [next, group] : alike) {
        double mean = 0;
        for (const auto at : group)
          mean += load(at) / static_cast<double>(group.size());
        const auto [least, most] = std::ranges::minmax(group, {}, load);
        if (load(most) <= overload_factor * mean + overload_margin)
          continue;
        out.push_back(
            {problem::imbalance, guid_text(whole_[switches_.vertices[own].device].id),
             fmt::format("{} carries the routes to {} destinations, and port {} to {}; the "
                         "mean of {} equal links is {:.1f}",
                         text_of(most), load(most), least % ports_per_switch, load(least),
                         group.size(), mean)});
        break;
      }
    }
  }

  void report_loop(findings& out) const {
    enum class colour : std::uint8_t { fresh, open, done };
    std::vector<colour> seen(channels_.size());
    for (index start = 0; start < channels_.size(); ++start) {
      if (seen[start] != colour::fresh || channels_[start].followers.none())
        continue;
      // Each channel on the way, with the next of its followers to try.
      std::vector<std::pair<index, index>> way{{start, 0}};
      while (!way.empty()) {
        const auto at = way.back().first;
        auto& exit = way.back().second;
        while (exit < ports_per_switch && !channels_[at].followers[exit])
          ++exit;
        seen[at] = exit == ports_per_switch ? colour::done : colour::open;
        if (exit == ports_per_switch) {
          way.pop_back();
          continue;
        }
        const auto next = channels_[at].next * ports_per_switch + exit++;
        if (seen[next] == colour::open)
          return out.push_back(loop_from(next, way));
        if (seen[next] == colour::fresh)
          way.emplace_back(next, 0);
      }
    }
  }

 private:
  struct channel {
    const link* over = nullptr;
    index next = nowhere;
    index load = 0;
    std::bitset<ports_per_switch> followers;
  };
  enum class fate : std::uint8_t { unknown, on_the_way, arrives, is_lost };

  bool is_destination(const link& one) const {
    return whole_[one.a.device].is_switch() && whole_[one.b.device].is_host() &&
           one.b.at != nullptr && is_usable(one.b.at->lid);
  }

  /// A small switch above a leaf is no way to the other leaves.
  bool is_well_connected(index leaf, index above) const {
    std::size_t most = 0;
    for (const auto& out : switches_.edges_of(leaf))
      most = std::max<std::size_t>(most, out.cables);
    const auto& edges = switches_.edges_of(leaf);
    return 2 * std::size_t{std::ranges::find(edges, above, &switch_graph::edge::to)->cables} >=
           most;
  }

  index exit_of(index own, index lid) const {
    const auto& routes = whole_[switches_.vertices[own].device].routes;
    return lid < routes.size() ? static_cast<std::uint8_t>(routes[lid]) : no_route;
  }

  void follow_all(const link& to, index lid, bool counts_pairs) {
    fates_.assign(switches_.size(), fate::unknown);
    for (index from = 0; from < switches_.size(); ++from) {
      const auto& hosts = senders_[from];
      const auto others = hosts.size() - (switches_.vertex_of[to.a.device] == from ? 1 : 0);
      if (others == 0 || follow(from, to, lid) == fate::arrives || !counts_pairs)
        continue;
      if (broken_pairs_ == 0)
        example_ = fmt::format("{} to {} (LID {}): {}",
                               whole_.names[hosts[hosts[0] == &to ? 1 : 0]->b.device],
                               whole_.names[to.b.device], lid, cause_);
      broken_pairs_ += others;
    }
  }

  fate follow(index from, const link& to, index lid) {
    way_.clear();
    auto outcome = fate::unknown;
    for (auto own = from; outcome == fate::unknown;) {
      const auto device = switches_.vertices[own].device;
      const auto exit = exit_of(own, lid);
      auto& out = channels_[own * ports_per_switch + exit];
      const auto lose = [&](std::string_view why) {
        outcome = fate::is_lost;
        if (broken_pairs_ == 0)
          cause_ = fmt::format(fmt::runtime(why), whole_.names[device], exit);
      };
      if (fates_[own] == fate::on_the_way) {
        lose("the route runs in a circle through {}");
      } else if (fates_[own] != fate::unknown) {
        outcome = fates_[own];
      } else {
        fates_[own] = fate::on_the_way;
        way_.push_back(own);
        ++out.load;
        // A table that was not read is not held against the route.
        if (out.over == &to || whole_[device].routes.empty())
          outcome = fate::arrives;
        else if (out.next == nowhere)
          lose(exit == no_route ? "{} has no route"
                                : "{} sends it to port {}, which is not the way");
        else if (own = out.next; exit_of(own, lid) != no_route)
          out.followers.set(exit_of(own, lid));
      }
    }
    for (const auto own : way_)
      fates_[own] = outcome;
    return outcome;
  }

  std::string text_of(index at) const {
    return whole_.text_of(link_end{switches_.vertices[at / ports_per_switch].device,
                                   static_cast<std::uint8_t>(at % ports_per_switch)});
  }

  finding loop_from(index first, const std::vector<std::pair<index, index>>& way) const {
    std::vector<std::string> steps;
    for (const auto& [at, exit] : way)
      if (at == first || !steps.empty())
        steps.push_back(text_of(at));
    return {
        problem::credit_loop, whole_.net.name,
        "on one virtual lane, the routes can deadlock in the credit loop " + join(steps, " > ")};
  }

  const graph& whole_;
  const switch_graph& switches_;
  std::vector<channel> channels_;
  /// By vertex: the links to its hosts.
  std::vector<std::vector<const link*>> senders_;
  std::vector<fate> fates_;
  std::vector<index> way_;
  std::uint64_t broken_pairs_ = 0;
  std::string cause_;
  std::string example_;
};

}  // namespace

void check_routes(const graph& whole, const shape& form, findings& out) {
  if (std::ranges::all_of(whole.net.devices, [](const device& one) { return one.routes.empty(); }))
    return;
  const route_survey survey{whole, form.switches};
  survey.report_unreachable(out);
  survey.report_imbalance(form, out);
  survey.report_loop(out);
}

}  // namespace muster::fabric
