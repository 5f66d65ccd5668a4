// What a program needs from the operating system to start, stop and leave files behind.
#pragma once

#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace muster {

/// Readers see the old content or the new, also after a power cut.
result<> write_atomically(const std::string& path, std::string_view content, unsigned mode);

/// Raises the limit of open files as far as it goes, and ignores SIGPIPE.
void prepare_for_sockets();

/// Call it before any thread starts, so that all of them leave these signals to `wait_for_stop`.
void block_stop_signals();
/// Returns on SIGINT or SIGTERM.
void wait_for_stop();
/// The same two with SIGHUP, for which the second returns true.
void block_stop_and_hangup();
bool wait_for_hangup();
/// Whether that has returned.
bool is_stopping();

/// Tells systemd, if that has started this process.
void notify_service_manager(std::string_view state);

}  // namespace muster
