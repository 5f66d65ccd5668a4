// The changes that one request makes to the plan. The plan is copied only if there are any.
#pragma once

#include <set>

#include "actors/cray/rules/call.hpp"

namespace muster::cray {

class plan_edit {
 public:
  plan_edit(transaction& change, const surroundings& hub)
      : change_{change}, hub_{hub}, before_{change.plan()} {}

  const storage::plan_index& before() const { return *before_; }
  /// As it is with the changes so far. All pointers and references last until the next change.
  const location* find(std::string_view xname) const;
  const plan& content() const { return wanted_ ? *wanted_ : before_->content(); }
  void put(location place);
  /// Saves the copies of growing, if so many places may come.
  void expect(std::size_t places) { expected_ = places; }
  /// Begins anew from a complete plan.
  void replace(plan whole);
  /// Its cables go too. One that a node needs as its controller stays, without its fields.
  void remove(const std::string& xname) { leaving_.insert(xname); }

  /// Fails if the plan would have a fault; for two entries that collide, as a conflict. Nothing may
  /// change afterwards.
  result<> commit();

 private:
  void drop_leaving(plan& whole) const;

  transaction& change_;
  const surroundings& hub_;
  std::shared_ptr<const storage::plan_index> before_;
  std::optional<plan> wanted_;
  std::size_t expected_ = 0;
  /// Positions among the wanted locations, once there are any.
  std::unordered_map<std::string, std::size_t> positions_;
  std::set<std::string, std::less<>> leaving_;
};

}  // namespace muster::cray
