// What must hold in every run. It keeps its own notes of what people were told, and does not ask
// the rules that it judges.
#pragma once

#include "tests/faults/paper_hub.hpp"

namespace muster::faults {

class promises {
 public:
  promises(paper_room& room, const paper_journal& journal) : room_{room}, journal_{journal} {}

  void after_commit(const changes& news) const;
  void before_signal(std::uint64_t operation, int node, power_signal signal);
  void before_command(std::uint64_t batch);
  /// In what the store still differs from a room at rest. Empty once it does not.
  std::string unrest() const;

  /// By node, from the acknowledgement until somebody asks to undo it. A lock has its event.
  std::map<int, sequence> locks;
  std::set<int> holds;

 private:
  std::string unrest_of(const storage::snapshot& view, int number) const;

  paper_room& room_;
  const paper_journal& journal_;
  std::set<std::tuple<std::uint64_t, int, power_signal>> signals_;
  std::map<std::uint64_t, std::ptrdiff_t> boots_by_request_;
  std::set<std::uint64_t> commands_;
};

inline constexpr const char* operator_name = "ada";

}  // namespace muster::faults
