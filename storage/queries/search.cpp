// One text, tried as a nodeset, a serial, a MAC and a job.
#include <algorithm>

#include "messages/jobs.hpp"
#include "storage/queries/room_views.hpp"

namespace muster::storage {
namespace {

class finder {
 public:
  finder(const snapshot& view, std::string_view text) : view_{view}, text_{trim(text)} {}

  /// A nodeset that cannot be read is most likely something else.
  void try_nodeset() {
    const auto chosen = select(view_, text_);
    const auto nodes = chosen ? chosen->nodes() : std::vector<const location*>{};
    if (nodes.size() == 1)
      add("node", nodes.front()->xname, nodes.front()->xname);
    if (nodes.size() < 2)
      return;
    value::array xnames;
    for (const auto* node : nodes)
      xnames.emplace_back(node->xname);
    add("nodes", "", counted(nodes.size(), "node"))
        .set("name", fold_labels(nodes))
        .set("xnames", std::move(xnames));
  }

  void try_serial() {
    const auto known = view_.get<serial_record>(serial_key(text_)).value_or(serial_record{});
    for (const auto& seen : known.sightings)
      add("serial", holder_of(seen.location),
          fmt::format("{} {} {}", name_of(seen.kind), seen.gone ? "that was last at" : "at",
                      seen.location));
  }

  void try_mac() {
    const auto mac = normalize_mac(text_);
    if (!mac)
      return;
    const auto before = hits_.size();
    view_.scan(inventory::table, "", [&](const stored_version& found) {
      if (found.bytes.contains(*mac))
        add("mac", found.key, *mac);
      return true;
    });
    for (const auto& place : plan_->content().locations)
      if (place.mac == *mac && hits_.size() == before)
        add("mac", place.xname, *mac + ", as planned");
  }

  void try_job() {
    const auto id = equal_ignoring_case(text_.substr(0, 4), "job ") ? trim(text_.substr(4)) : text_;
    const auto latest = view_.get<latest_run>(printable(id));
    if (const auto run = latest ? view_.get<job_record>(latest->key) : std::nullopt)
      add("job", "",
          fmt::format("{}{}", run->ended ? "ended" : "running",
                      run->user.empty() ? "" : ", of " + run->user))
          .set("name", run->job.id);
  }

  std::string finish() const { return to_json(hits_); }

 private:
  value& add(std::string_view kind, std::string_view xname, std::string detail) {
    return hits_.emplace_back(value::object{{"kind", kind},
                                            {"xname", or_null(std::string{xname})},
                                            {"name", plan_->label_of(xname)},
                                            {"detail", std::move(detail)}});
  }

  const snapshot& view_;
  std::string_view text_;
  std::shared_ptr<const plan_index> plan_ = view_.plan();
  value::array hits_;
};

}  // namespace

reply search(const snapshot& view, const api_call& call) {
  if (trim(call["text"]).empty())
    return fail("text is blank");
  finder found{view, call["text"]};
  found.try_nodeset();
  found.try_serial();
  found.try_mac();
  found.try_job();
  return found.finish();
}

}  // namespace muster::storage
