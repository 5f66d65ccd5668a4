// Reading the kernel's files, and doing so only once.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "messages/error.hpp"

namespace muster::agent {

/// The kind of the error is not_found, forbidden or unavailable.
std::unexpected<error> system_fault(std::string_view verb, const std::string& path, int cause);
result<> read_pieces(const std::string& path, const std::function<bool(std::string_view)>& goes_on);
result<std::string> read_whole(const std::string& path);
/// In natural order. A missing folder is an empty one.
result<std::vector<std::string>> list_folder(const std::string& path);
bool exists(const std::string& path);
/// Separated by blanks and line feeds.
std::vector<std::string_view> words_of(std::string_view text);
/// What follows "KEY:" at the start of a line, up to the next blank, as a number.
std::optional<double> number_after(std::string_view text, std::string_view key);

/// Made by the first thread that asks. The others wait for it.
template <class T>
class once {
 public:
  template <class Make>
  const T& get(const Make& make) {
    const std::lock_guard lock{guard_};
    if (!made_)
      made_.emplace(make());
    return *made_;
  }

 private:
  std::mutex guard_;
  std::optional<T> made_;
};

/// One that is stuck holds up no other.
template <class T>
class once_each {
 public:
  template <class Make>
  const T& get(const std::string& key, const Make& make) {
    std::unique_lock lock{guard_};
    auto& entry = entries_[key];
    lock.unlock();
    return entry.get(make);
  }

 private:
  std::mutex guard_;
  std::map<std::string, once<T>> entries_;
};

}  // namespace muster::agent
