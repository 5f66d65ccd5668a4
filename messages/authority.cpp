#include "messages/authority.hpp"

#include <atomic>
#include <ctime>

namespace muster::authority {
namespace {

std::atomic<std::chrono::microseconds> deadline = std::chrono::microseconds::max();
std::atomic<bool> has_lapsed = false;

}  // namespace

std::chrono::microseconds now() {
  timespec boot{};
  ::clock_gettime(CLOCK_BOOTTIME, &boot);
  return std::chrono::seconds{boot.tv_sec} + std::chrono::microseconds{boot.tv_nsec / 1000};
}

bool holds() {
  if (now() >= deadline.load())
    has_lapsed = true;
  return !has_lapsed;
}

std::chrono::microseconds remaining() {
  return holds() ? deadline.load() - now() : std::chrono::microseconds{};
}

void extend_until(std::chrono::microseconds limit) {
  if (holds())
    deadline = limit;
}

void give_up() {
  has_lapsed = true;
}

}  // namespace muster::authority
