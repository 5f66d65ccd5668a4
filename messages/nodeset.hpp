// Sets of names written with ranges, such as x[1000-1003]c[0-7]s[0-7]b0n[0-1]!x1001c2s3b0n0.
// A set is held as intervals: only `for_each` takes time in proportion to the number of names.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "messages/error.hpp"
#include "messages/nodeset_syntax.hpp"
#include "messages/nodeset_tree.hpp"

namespace muster {

class nodeset;
using group_resolver = std::function<result<nodeset>(std::string_view name_without_at)>;

class nodeset {
 public:
  /// Operators apply from left to right. Text without a name is the empty set.
  static result<nodeset> parse(std::string_view expression, const group_resolver& groups = {});

  std::uint64_t size() const;
  bool empty() const { return shapes_.empty(); }
  bool contains(std::string_view name) const;
  /// In the order of `to_string`.
  void for_each(const std::function<void(std::string_view)>& visit) const;
  /// Folded. Equal sets give equal text.
  std::string to_string() const;

  /// Fails only beyond the limits in nodeset_syntax.hpp.
  result<nodeset> combine(set_operator op, const nodeset& other) const;

 private:
  friend class nodeset_builder;
  friend class nodeset_parser;

  /// A number sorts before any other character.
  struct shape_order {
    bool operator()(std::string_view left, std::string_view right) const;
  };

  result<> apply(set_operator op, nodeset other, std::uint64_t& work_left);
  result<> check_size() const;

  /// No tree is empty.
  std::map<std::string, number_tree, shape_order> shapes_;
};

/// Collects names as they are, in any order and with repeats.
class nodeset_builder {
 public:
  void add(std::string_view name);
  /// Leaves the builder empty.
  nodeset build();

 private:
  void file_recent();

  /// For each shape, the numbers of its names one after the other.
  std::unordered_map<std::string, std::vector<number_key>> numbers_;
  /// The shape of the last name, which the next one is likely to share, and its recent numbers.
  std::string shape_;
  std::vector<number_key> recent_;
};

std::string fold(const std::vector<std::string>& names);

}  // namespace muster
