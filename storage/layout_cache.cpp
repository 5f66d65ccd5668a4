#include "storage/layout_cache.hpp"

#include <atomic>
#include <set>

#include "storage/plan_index.hpp"
#include "storage/plan_layouts.hpp"

namespace muster::storage {
namespace {

using namespace layouts;

/// Inputs are set in batches, which bounds the memory for their effects.
constexpr std::size_t batch_size = 1 << 16;

/// Sets stored values. Those of an entity or a key that the layout no longer has are passed over.
class overlay {
 public:
  explicit overlay(layout& target) : target_{target} {}

  void add(std::string_view name, const layout_values& values) {
    const auto id = stored_entity(target_.shape(), name);
    if (!id)
      return;
    auto& deferred = target_.deferred;
    deferred.erase(deferred.lower_bound({*id, 0}), deferred.lower_bound({*id + 1, 0}));
    for (const auto* texts : {&values.settled, &values.deferred}) {
      for (const auto& [key_name, text] : *texts) {
        const auto key = target_.keys().find(key_name);
        auto content = key ? parse_scalar(target_.keys()[*key].type, text) : scalar{};
        if (key && content && texts == &values.deferred)
          deferred[{*id, *key}] = std::move(*content);
        else if (key && content)
          inputs_.push_back({{*id, *key}, std::move(*content)});
      }
    }
    if (inputs_.size() >= batch_size)
      flush();
  }

  void add_all(const snapshot& view, const std::string& prefix) {
    view.each<layout_values>(
        [&](std::string_view key, const layout_values& values) {
          add(key.substr(prefix.size()), values);
        },
        prefix);
  }

  void flush() {
    target_.set(inputs_);
    inputs_.clear();
  }

 private:
  layout& target_;
  std::vector<cell_value> inputs_;
};

void catch_up(layout& state, const snapshot& view, const std::string& name, sequence generation,
              sequence since) {
  std::set<std::string> changed;
  // Beyond this, reading all values is the shorter way.
  std::int64_t patience = state.shape().size() / 4 + 64;
  // Retention may have taken some of the changes.
  bool has_all = false;
  view.versions(layout_change::table, name, [&](const stored_version& found) {
    has_all = found.version <= since;
    if (has_all)
      return false;
    auto entities = decode_stored<layout_change>(found.bytes).entities;
    patience -= std::ssize(entities);
    if (patience >= 0)
      changed.insert(entities.begin(), entities.end());
    return patience >= 0;
  });
  overlay values{state};
  if (!has_all)
    values.add_all(view, values_key(name, generation, ""));
  else
    for (const auto& entity : changed)
      values.add(
          entity,
          view.get<layout_values>(values_key(name, generation, entity)).value_or(layout_values{}));
  values.flush();
}

layout as_loaded(const snapshot& view, const std::string& name, const layout_record& head) {
  auto keys = key_table::compile(head.spec);
  if (!keys)
    throw read_failure{fmt::format("the store holds damaged keys for the layout {}", name)};
  if (head.from_plan)
    return layout_of_plan(*view.plan(), name, std::move(*keys));
  auto unpacked =
      layout_from(view.get<layout_body>(name).value_or(layout_body{}), std::move(*keys));
  if (!unpacked)
    throw read_failure{
        fmt::format("the store holds a damaged layout {}: {}", name, unpacked.error().message)};
  return std::move(*unpacked);
}

}  // namespace

layout build_layout(const snapshot& view, const std::string& name, const layout_record& head) {
  auto state = as_loaded(view, name, head);
  state.recompute();
  overlay values{state};
  values.add_all(view, values_key(name, head.generation, ""));
  values.flush();
  return state;
}

std::shared_ptr<layout_cache::entry> layout_cache::entry_of(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  auto& found = entries_[name];
  if (!found)
    found = std::make_shared<entry>();
  return found;
}

void layout_cache::forget(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  entries_.erase(name);
}

std::shared_ptr<const layout> layout_cache::state_of(const snapshot& view, const std::string& name,
                                                     const layout_record& head, bool may_be_newer) {
  const auto revision = head.from_plan ? view.plan()->revision() : 0;
  const auto version = view.find(layout_change::table, name).version;
  const auto is_same_tree = [&](const slot& held) {
    return held.state && held.edition == head.edition && held.plan_revision == revision;
  };
  const auto both = entry_of(name);
  // Built under the lock: those who wait here want the same layout, and would each build it too.
  const std::scoped_lock lock{both->mutex};
  if (is_same_tree(both->newest) &&
      (both->newest.version == version || (may_be_newer && both->newest.version > version)))
    return both->newest.state;
  auto& held = view.seq() >= both->newest.seq ? both->newest : both->older;
  const bool can_catch_up = is_same_tree(held) && held.version <= version;
  // The slot stays empty if a read fails halfway.
  auto state = std::move(held.state);
  if (!can_catch_up) {
    state.reset();
    state = std::make_shared<layout>(build_layout(view, name, head));
  } else if (held.version < version) {
    if (state.use_count() > 1)
      state = std::make_shared<layout>(*state);
    // Orders these writes after the reads of those who have let go of it.
    std::atomic_thread_fence(std::memory_order_acquire);
    catch_up(*state, view, name, head.generation, held.version);
  }
  held = {state, head.edition, revision, version, view.seq()};
  return state;
}

}  // namespace muster::storage
