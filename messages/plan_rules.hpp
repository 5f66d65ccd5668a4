// What makes a plan valid, and the ways to change one. A change takes a valid plan and gives a
// valid one, or fails with every fault, one a line.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "messages/error.hpp"
#include "messages/plan.hpp"

namespace muster {

inline constexpr std::size_t max_plan_locations = 1'000'000;
/// An error counts the faults beyond these.
inline constexpr std::size_t max_listed_faults = 10'000;

std::string key_of(const location& place);
/// SWITCH:PORT
std::string key_of(const cable& link);
std::string key_of(const network& net);

/// Whether the entry says no more than that the place exists.
bool is_bare(const location& place);

/// Where a controller or a switch is managed: its address, or else its IP. May be empty.
const std::string& address_of(const location& place);

/// Null if the plan has no such entry.
const location* find_location(const plan& whole, std::string_view xname);

/// Sorts the lists, and adds the entries that nodes imply for their controllers and cables for
/// their ends.
void complete(plan& whole);

struct fault {
  /// The record at fault: the `table` of its type, and its key.
  std::string_view table;
  std::string key;
  /// The record that it collides with, if any.
  std::string other_key;
  /// A sentence that stands alone.
  std::string cause;
};

std::vector<fault> validate(const plan& whole);

template <class T>
struct changes {
  std::vector<T> added;
  std::vector<T> removed;
  /// Before and after.
  std::vector<std::pair<T, T>> changed;

  bool empty() const { return added.empty() && removed.empty() && changed.empty(); }
};

struct plan_difference {
  changes<location> locations;
  changes<cable> cables;
  changes<network> networks;

  bool empty() const { return locations.empty() && cables.empty() && networks.empty(); }
};

plan_difference compare(const plan& before, const plan& after);

/// A location that exists takes the fields that are given and keeps the rest. A device that gets a
/// cable loses its old ones. A network replaces the one of its name.
result<plan> merge(const plan& current, const plan& additions);

/// Also removes what is inside the places, their cables, and a controller whose last node goes.
result<plan> remove_locations(const plan& current, const std::vector<std::string>& xnames);

/// Moves a place and all inside it to a free place of the same type. Names, addresses and cables go
/// along. A controller's only node takes the controller along, unless it joins another one.
result<plan> move_location(const plan& current, std::string_view from, std::string_view to);

}  // namespace muster
