// Starting this program again in the same process.
#pragma once

namespace muster {

/// With the same arguments and environment. Only the standard descriptors stay open.
[[noreturn]] void start_anew();

}  // namespace muster
