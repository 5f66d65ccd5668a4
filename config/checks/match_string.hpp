// LBNL's match strings: a glob, /regex/ or {ranges}, each of which a leading ! negates.
#pragma once

#include <functional>
#include <string>

#include "messages/error.hpp"

namespace muster {

class match_string {
 public:
  using test = std::function<bool(const std::string&)>;

  /// The error is a conflict where a range runs backwards, as in /[01-02]/.
  static result<match_string> parse(std::string_view text);
  match_string(bool is_negated, test pattern)
      : is_negated_{is_negated}, pattern_{std::move(pattern)} {}

  bool operator()(const std::string& text) const { return pattern_(text) != is_negated_; }
  bool is_negated() const { return is_negated_; }

 private:
  bool is_negated_;
  test pattern_;
};

}  // namespace muster
