// An operator, who has one command running at a time.
#pragma once

#include "messages/api.hpp"
#include "tests/faults/promises.hpp"

namespace muster::faults {

class people {
 public:
  people(paper_hub& hub, promises& told) : hub_{hub}, told_{told} {}

  /// One command of any kind, on any nodes.
  void interfere();
  /// The next of the things that only a person can undo.
  void tidy();

 private:
  using decision = std::function<result<value>(transaction&, const api_call&)>;

  void run(std::string_view name, text_map parameters, decision decide,
           std::function<void(sequence)> then = {});
  void hold(int node, bool is_wanted);
  void lock(int node, bool is_wanted);
  void power(const std::string& set);

  paper_hub& hub_;
  promises& told_;
  bool is_waiting_ = false;
};

}  // namespace muster::faults
