// When two parts are the same, and what a holder has after an observation.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "messages/hardware.hpp"

namespace muster {

/// How a part is entered in the record of its serial.
sighting sighting_of(const part& found);

/// For two sightings of one serial. Controllers spell a maker differently and may leave out either
/// field, so only a difference in both maker and part number makes two parts.
bool is_same_part(const sighting& left, const sighting& right);

/// Equal serials decide. Without any, a part is taken to be the same while its part number is.
bool is_same_part(const part& left, const part& right);

struct part_changes {
  std::vector<part> added;
  std::vector<part> removed;
  /// The same part in the same place, with other details.
  std::vector<std::pair<part, part>> changed;
};

part_changes compare_parts_of(const inventory& before, const inventory& after);

/// The serial of the holder's own board, or nothing.
std::string own_serial(const inventory& held, std::string_view holder);

/// Whether both have a serial for the holder's own board, and the two differ.
bool is_replacement(const inventory& held, const observed_contents& seen, std::string_view holder);

/// What `holder` has, given what it had and what was seen. A slot keeps the xname that it first
/// got, whatever becomes of its neighbours. What the observation could not read stays as it was,
/// unless the holder itself has been replaced.
inventory merge_observation(const inventory& held, const observed_contents& seen,
                            std::string_view holder);

/// A holder from which everything has gone.
inventory emptied(const inventory& held);

}  // namespace muster
