// A plan while it is read. It remembers the line of every record, so that a reader can go on after
// a fault and all of them are reported together. No password gets past it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config/plan_file.hpp"

namespace muster {

class plan_draft {
 public:
  /// Without a file name, messages have no FILE:LINE.
  plan_draft(std::string_view file_name, const plan& current);

  /// The plan in force, whose made-up xnames this one keeps.
  const plan& current() const { return current_; }
  /// How many more locations and cables fit.
  std::size_t room() const;
  /// Sets aside room for text that a range repeats. If there is none, that is a fault of this line.
  bool afford(std::size_t line, std::size_t bytes);

  void refuse(std::size_t line, std::string cause);
  /// Of the notices on one topic, the first is given and the others are counted.
  void notice(std::size_t line, std::string text, std::string_view topic = {});

  /// Whether the result is good. If not, its error is a fault of this line.
  template <class T>
  bool check(std::size_t line, const result<T>& outcome) {
    if (!outcome)
      refuse(line, outcome.error().message);
    return outcome.has_value();
  }

  void add(location place, std::size_t line);
  /// The switch may be a name.
  void add(cable link, std::size_t line);
  void add(network net, std::size_t line);
  /// Says something about a location in passing: it fills in the name, class and address that the
  /// location's own entry leaves open, if there is one, and may be repeated.
  void mention(location place, std::size_t line);

  result<plan_file> finish();

 private:
  struct remark {
    std::size_t line = 0;
    std::string text;
    std::size_t repeats = 0;
  };
  using line_table = std::unordered_map<std::string, std::size_t>;

  void drop_secrets(value& extra, std::size_t line);
  void apply_mentions();
  void place_cables();
  void check_rules();
  std::string on_line(std::size_t line) const;
  std::vector<std::string> to_lines(std::vector<remark> remarks) const;

  std::string file_name_;
  const plan& current_;
  plan content_;
  std::size_t bytes_left_ = max_plan_bytes;
  std::set<std::string> roles_;
  /// Where each xname is in the locations of `content_`, until they are sorted.
  line_table positions_;
  /// By table and key.
  std::map<std::string_view, line_table> lines_;
  std::vector<std::pair<location, std::size_t>> mentions_;
  std::vector<std::pair<cable, std::size_t>> cables_;
  std::vector<remark> faults_;
  std::vector<remark> notices_;
  std::map<std::string, std::size_t, std::less<>> topics_;
};

}  // namespace muster
