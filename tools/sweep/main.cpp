// muster-sweep: one sweep of one subnet, for the hub, which outlives whatever happens here.
#include <unistd.h>

#include <iostream>
#include <sstream>

#include "messages/codec.hpp"
#include "runtime/infiniband/sweep.hpp"

int main(int count, char** arguments) {
  using namespace muster;
  if (count == 2 && std::string_view{arguments[1]} == "--version") {
    fmt::print("{}\n", MUSTER_VERSION);
    return 0;
  }
  std::ostringstream input;
  if (count == 1 && ::isatty(STDIN_FILENO) == 0)
    input << std::cin.rdbuf();
  const auto order = decode<fabric::sweep_order>(input.view());
  if (!order) {
    fmt::print(stderr, "musterd runs this program; `muster fabric sweep` asks it to\n");
    return 2;
  }
  const auto report = encode(infiniband::sweep(*order));
  std::fflush(nullptr);
  std::cout << fabric::report_mark << report << fabric::report_mark << std::flush;
  return std::cout ? 0 : 1;
}
