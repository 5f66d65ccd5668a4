// A headless Chromium under WebDriver, for the console's tests and benchmark. It resolves no name,
// and so reaches nothing beyond the addresses that it is given.
#pragma once

#include "messages/value.hpp"
#include "runtime/process/child.hpp"

namespace muster {

/// Each call throws std::runtime_error if the browser refuses it.
class browser {
 public:
  static constexpr const char* driver_path = "/usr/bin/chromedriver";

  /// Its profile and log go into `dir`, which exists.
  explicit browser(const std::string& dir);
  ~browser();
  browser(const browser&) = delete;

  void open(const std::string& url) const;
  /// The body of an async function. Returns its result.
  value run(const std::string& script) const;
  /// As a person does, on the element that a script's expression gives.
  void click(const std::string& element) const;
  void type(const std::string& element, const std::string& keys) const;
  /// What the page has logged as errors since the last call.
  std::vector<std::string> errors() const;

 private:
  value command(const std::string& method, const std::string& path, const value& body) const;
  std::string path_of(const std::string& element) const;

  std::unique_ptr<child> driver_;
  std::string url_;
};

}  // namespace muster
