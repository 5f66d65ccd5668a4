#include "storage/queries/store_views.hpp"

#include "storage/replica.hpp"
#include "storage/retention.hpp"
#include "storage/verify.hpp"

namespace muster::storage {

reply show_store(const store& source) {
  const auto view = source.latest();
  const auto moment_of = [&](sequence seq) -> value {
    return value::object{{"seq", seq}, {"time", seq == 0 ? value{} : view.event(seq)["time"]}};
  };
  const auto horizon = horizon_of(source);
  const auto space = space_of(source);
  return to_json(
      value::object{{"epoch", source.epoch()},
                    {"earliest", moment_of(std::min(std::max<sequence>(horizon, 1), view.seq()))},
                    {"latest", moment_of(view.seq())},
                    {"pruned", horizon != 0},
                    {"bytes", space.used},
                    {"free_bytes", space.free}});
}

reply verify_store(const store& source) {
  const auto found = verify(source);
  return to_json(value::object{{"whole", found.faults.empty()},
                               {"seq", found.seq},
                               {"events", found.events},
                               {"versions", found.versions},
                               {"faults", found.faults}});
}

}  // namespace muster::storage
