// Until when this process may change anything outside itself. A lone hub always may. In a cluster a
// lease sets the limit, and each edge looks at it right before it sends, so that a process which
// was frozen does not carry on with what it had begun.
#pragma once

#include <chrono>

namespace muster::authority {

/// Since the machine booted. It goes on while the machine is suspended.
std::chrono::microseconds now();

bool holds();
std::chrono::microseconds remaining();
/// Does nothing once it has lapsed: a process never gets its authority back.
void extend_until(std::chrono::microseconds limit);
void give_up();

}  // namespace muster::authority
