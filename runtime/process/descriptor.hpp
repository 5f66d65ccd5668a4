// An open file that is closed when this value goes.
#pragma once

#include <unistd.h>

#include <utility>

namespace muster {

class descriptor {
 public:
  descriptor() = default;
  /// Takes what `open` returned, a failure too.
  explicit descriptor(int number) : number_{number} {}
  descriptor(descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~descriptor() {
    if (number_ >= 0)
      ::close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

}  // namespace muster
