// Folding names from standard input with `muster nodeset fold`, against ClusterShell.
#include <algorithm>
#include <random>

#include "messages/text.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/harness.hpp"

namespace muster::bench {
namespace {

using command = std::vector<std::string>;

constexpr int rounds = 5;
constexpr unsigned one_gap_in = 100;

/// A name a line, in random order and with random gaps.
std::string some_names(std::size_t count) {
  std::mt19937_64 random{1};
  std::vector<std::string> names;
  for (std::size_t number = 1; names.size() < count; ++number)
    if (random() % one_gap_in != 0)
      names.push_back(fmt::format("cn{:07}", number));
  std::ranges::shuffle(names, random);
  return join(names, "\n") + "\n";
}

struct folded {
  std::string output;
  double seconds = 0;
};

folded run(const command& folder, const std::string& input, int times) {
  folded last;
  std::vector<double> seconds;
  for (int round = 0; round < times; ++round) {
    const stopwatch watch;
    last.output = output_of(folder, input);
    seconds.push_back(watch.seconds());
  }
  last.seconds = median(seconds);
  return last;
}

}  // namespace

std::vector<figure> fold(effort size) {
  const std::size_t count = size == effort::full ? 1'000'000 : 100'000;
  const command muster{sibling("muster"), "nodeset", "fold"};
  const command clustershell{"nodeset", "-f"};
  const workspace files;
  const auto one_name = files.write("one", some_names(1));
  const auto all_names = files.write("all", some_names(count));

  const auto our_start_up = run(muster, one_name, rounds).seconds;
  const auto their_start_up = run(clustershell, one_name, rounds).seconds;
  const auto ours = run(muster, all_names, rounds);
  const auto theirs = run(clustershell, all_names, 1);
  if (ours.output != theirs.output)
    throw failure{"muster and ClusterShell fold the names differently"};
  const auto counted_again =
      output_of({sibling("muster"), "nodeset", "count"}, files.write("folded", ours.output));
  expect_count("names in the folded set", parse_unsigned(trim(counted_again)).value_or(0), count);
  return {{.work = fmt::format("Fold {} shuffled names", count),
           .unit = "s",
           .measured = {ours.seconds, our_start_up},
           .against = "ClusterShell's nodeset -f",
           .baseline = {theirs.seconds, their_start_up},
           .goal = {target::kind::times_faster, 50}}};
}

}  // namespace muster::bench
