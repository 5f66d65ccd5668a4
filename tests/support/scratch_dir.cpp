#include "tests/support/scratch_dir.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "messages/error.hpp"

namespace muster::test {

scratch_dir::scratch_dir() : path_{std::filesystem::temp_directory_path() / "muster-test-XXXXXX"} {
  ensure(::mkdtemp(path_.data()) != nullptr, "a temporary directory can be made");
}

scratch_dir::~scratch_dir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string scratch_dir::write(std::string_view name, std::string_view content) const {
  auto file = *this / name;
  std::ofstream{file, std::ios::binary} << content;
  return file;
}

}  // namespace muster::test
