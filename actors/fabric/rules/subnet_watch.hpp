// What is known of one subnet from sweep to sweep, and when the next one is due. A heavy sweep is
// `lose_sight`, the scan, `renew_ties`, `absorb`, `judge`, a commit of `record`, and `remember`.
#pragma once

#include <atomic>

#include "actors/fabric/rules/memory.hpp"
#include "actors/fabric/rules/switch_watch.hpp"
#include "actors/fabric/rules/ties.hpp"
#include "config/fabric/files.hpp"
#include "messages/fabric/sweep.hpp"
#include "storage/writer.hpp"

namespace muster::fabric {

enum class forgetting { nothing, missing_links, all };

struct judged_subnet {
  /// Without its readings.
  subnet net;
  findings found;
};

class subnet_watch {
 public:
  using link_judge = std::function<std::vector<link_verdict>(switch_readings, instant)>;

  subnet_watch(const fabric_settings& config, std::string name, instant now);

  /// From any thread, unlike the rest.
  void hear(const std::vector<storage::record_change>& changes);

  instant next_sweep(instant now) const;
  bool needs_heavy_sweep(instant now) const;
  bool has_swept() const { return known_.has_value(); }
  /// For a light sweep.
  const std::vector<lookout>& lookouts() const { return lookouts_; }
  /// Every sweep is heavy from now on, until one is remembered.
  void lose_sight();

  void renew_ties(const storage::store& store);
  subnet absorb(subnet scan, forgetting forgets, const name_map& names,
                const storage::snapshot& view, timestamp now);
  judged_subnet judge(const subnet& net, const storage::snapshot& view,
                      const link_judge& judge_links, instant now);
  /// Returns whether the subnet has changed.
  bool record(storage::transaction& change, const judged_subnet& swept, timestamp now) const;
  void remember(judged_subnet swept, bool has_changed, std::vector<lookout> lookouts, instant now);

 private:
  const fabric_settings& config_;
  std::string name_;
  std::vector<std::string> managers_;
  instant started_;

  std::optional<subnet> known_;
  std::vector<lookout> lookouts_;
  guid_owners owners_;
  settling settling_;
  /// The findings from before this start that rest on counters, whose history is lost.
  findings inherited_;
  instant heavy_due_;

  std::atomic<bool> are_ties_stale_ = true;
  std::atomic<bool> misses_links_ = false;
  std::atomic<bool> has_node_news_ = false;
};

}  // namespace muster::fabric
