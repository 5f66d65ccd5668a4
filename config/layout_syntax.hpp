// The syntax of Slurm's layout files: lines of Key=value, and the matching of N entities with M
// values.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "messages/layouts/scalar.hpp"

namespace muster::layouts {

inline constexpr std::size_t max_layout_bytes = 256 << 20;

struct token {
  std::string key;
  /// '=', or what comes before it in += -= *= and /=.
  char operation = '=';
  std::string text;
  /// A value in quotes is one value, whatever it holds.
  bool quoted = false;
  std::size_t line = 0;

  bool is(std::string_view name) const { return equal_ignoring_case(key, name); }
};

/// A line with its continuations.
using statement = std::vector<token>;

/// Null if the statement has none. Of several, the last counts.
const token* token_named(const statement& tokens, std::string_view key);

/// Collects faults, each as FILE:LINE: CAUSE, or as the cause alone if there is no file.
class fault_list {
 public:
  explicit fault_list(std::string file = "") : file_{std::move(file)} {}

  /// Line 0 is the file as a whole.
  void add(std::size_t line, std::string_view cause);
  bool empty() const { return count_ == 0; }
  /// Not for an empty list.
  std::unexpected<error> failure() const;

 private:
  std::string file_;
  std::vector<std::pair<std::size_t, std::string>> listed_;
  std::size_t count_ = 0;
};

/// Takes what `decode_text` gives. A line with a fault is left out.
void read_statements(std::string_view text, fault_list& faults,
                     const std::function<void(const statement&)>& take);

/// The items of a hostlist, if they can be shared among so many entities: there are no more items
/// than entities, or a multiple.
result<std::vector<std::string>> items_for(std::string_view text, std::size_t entities);

/// Entity i gets the value at i modulo the size of the result.
result<std::vector<scalar>> values_for(const token& given, key_type type, std::size_t entities);

/// A short line can give a long text to a million entities, and each keeps a copy.
class text_budget {
 public:
  /// Takes what `values_for` gave. Fails, and counts nothing, if the texts come to more than a file
  /// may hold.
  result<> charge(const std::vector<scalar>& values, std::size_t entities);

 private:
  std::size_t bytes_ = 0;
};

/// What entities, types and keys may be called.
bool is_plain_name(std::string_view text);

}  // namespace muster::layouts
