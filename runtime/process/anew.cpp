#include "runtime/process/anew.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

namespace muster {

void start_anew() {
  static std::mutex only_once;
  only_once.lock();
  std::vector<std::string> words;
  std::ifstream line{"/proc/self/cmdline"};
  for (std::string word; std::getline(line, word, '\0');)
    words.push_back(word);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (auto& word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  // An alarm would go off in the new program.
  ::alarm(0);
  // By its path if that is still there, so that the process keeps its name.
  std::error_code ignored;
  ::execv(std::filesystem::read_symlink("/proc/self/exe", ignored).c_str(), arguments.data());
  ::execv("/proc/self/exe", arguments.data());
  ::_exit(1);
}

}  // namespace muster
