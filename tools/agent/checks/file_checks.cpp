// What files are and what they hold.
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>
#include <ctime>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

/// As the shell's `test` does.
bool holds(char test, const std::string& path) {
  struct stat file{};
  const bool wants_link = test == 'L' || test == 'h';
  if ((wants_link ? ::lstat : ::stat)(path.c_str(), &file) != 0) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
      throw inconclusive{unknown(system_fault("reach", path, errno).error().message)};
    return false;
  }
  constexpr std::string_view kinds = "bcdfpSLh";
  constexpr std::array<mode_t, 8> formats{S_IFBLK, S_IFCHR,  S_IFDIR, S_IFREG,
                                          S_IFIFO, S_IFSOCK, S_IFLNK, S_IFLNK};
  if (kinds.contains(test))
    return (file.st_mode & S_IFMT) == formats[kinds.find(test)];
  if (test == 'r' || test == 'w' || test == 'x')
    return ::faccessat(AT_FDCWD, path.c_str(),
                       test == 'r'   ? R_OK
                       : test == 'w' ? W_OK
                                     : X_OK,
                       AT_EACCESS) == 0;
  if (test == 'u' || test == 'g' || test == 'k')
    return (file.st_mode & (test == 'u' ? S_ISUID : test == 'g' ? S_ISGID : S_ISVTX)) != 0;
  return test == 's'   ? file.st_size > 0
         : test == 'O' ? file.st_uid == ::geteuid()
         : test == 'G' ? file.st_gid == ::getegid()
         : test == 'N' ? file.st_mtime > file.st_atime
                       : test == 'e';
}

/// The pattern itself if nothing matches.
std::vector<std::string> files_like(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == pattern.npos)
    return {pattern};
  glob_t found{};
  const bool has_some = ::glob(pattern.c_str(), 0, nullptr, &found) == 0;
  auto names = has_some ? std::vector<std::string>{found.gl_pathv, found.gl_pathv + found.gl_pathc}
                        : std::vector{pattern};
  ::globfree(&found);
  return names;
}

finding file_test(const probe& at) {
  const bool wanted = !at.call.has('!');
  std::string tests = "-";
  for (const auto& [test, nothing] : at.call.options) {
    if (test == '!')
      continue;
    tests += test;
    for (const auto& pattern : at.call.operands)
      for (const auto& path : files_like(at.view->path(pattern)))
        if (holds(test, path) != wanted)
          return judged(false,
                        wanted && !holds('e', path)
                            ? path + " is missing"
                            : fmt::format("-{} {} is {}", test, path, !wanted),
                        fmt::format("-{} {}", test, wanted));
  }
  const auto all = fmt::format("{} {}", tests, wanted);
  return judged(true, all, all);
}

finding file_contents(const probe& at) {
  const auto& name = at.call.operands[0];
  line_matcher lines{at, {at.call.operands.begin() + 1, at.call.operands.end()}};
  const auto read = read_pieces(at.view->path(name), [&](auto piece) {
    if (now() > at.deadline)
      throw inconclusive{timed_out(name + " is too long to read in time")};
    return lines.feed(piece);
  });
  return read ? lines.finish(name) : unknown(read.error().message);
}

std::string group_name(gid_t id) {
  group entry{};
  group* found = nullptr;
  std::vector<char> room(1 << 18);
  ::getgrgid_r(id, &entry, room.data(), room.size(), &found);
  return found == nullptr ? std::to_string(id) : found->gr_name;
}

finding compare_stat(const probe& at, const struct stat& file, char letter,
                     const std::string& wanted) {
  const auto is = [&](std::string_view what, std::uint64_t number) {
    return judged(std::cmp_equal(number, *parse_integer(wanted)),
                  fmt::format("has {} {}", what, number), wanted);
  };
  const auto is_named = [&](std::string_view what, const std::string& name) {
    return judged(name == wanted, fmt::format("has the {} {}", what, name), wanted);
  };
  switch (letter) {
    case 'u':
      return is("the uid", file.st_uid);
    case 'g':
      return is("the gid", file.st_gid);
    case 't':
      return is("the major number", major(file.st_rdev));
    case 'T':
      return is("the minor number", minor(file.st_rdev));
    case 'd':
    case 'D':
      return is("the device", file.st_dev);
    case 'U':
      return is_named("owner", at.view->user_name(file.st_uid));
    case 'G':
      return is_named("group", group_name(file.st_gid));
    default:
      break;
  }
  if (std::string_view{"mMpP"}.contains(letter)) {
    const auto bits = static_cast<mode_t>(*parse_integer(wanted, 8));
    const auto mode = file.st_mode & ((bits & S_IFMT) != 0 ? ~0U : ALLPERMS);
    const bool is_exact = letter == 'm' || letter == 'p';
    return judged((is_exact ? mode : mode & bits) == bits, fmt::format("has the mode {:04o}", mode),
                  (is_exact ? "" : "at least ") + wanted);
  }
  const bool is_mtime = letter == 'n' || letter == 'o';
  const bool wants_new = letter == 'n' || letter == 'N';
  const auto age = std::difftime(std::time(nullptr), is_mtime ? file.st_mtime : file.st_ctime);
  return judged((age <= *parse_number(wanted)) == wants_new,
                fmt::format("was {} {} s ago", is_mtime ? "modified" : "changed", age),
                fmt::format("{} {} s", wants_new ? "at most" : "more than", wanted));
}

finding file_stat(const probe& at) {
  std::vector<std::string> expected;
  std::vector<std::string> observed;
  for (const auto& name : at.call.operands) {
    struct stat file{};
    if (::lstat(at.view->path(name).c_str(), &file) != 0)
      return errno == ENOENT ? judged(false, name + " is missing", "the file")
                             : unknown(system_fault("reach", name, errno).error().message);
    observed.push_back(name + " is there");
    for (const auto& [letter, wanted] : at.call.options) {
      if (wanted.empty())
        continue;
      const auto found = compare_stat(at, file, letter, wanted);
      if (!found.has_passed())
        return judged(false, name + " " + found.observed, found.expected);
      expected.push_back(found.expected);
      observed.push_back(found.observed);
    }
  }
  return judged(true, join(observed, ", "), expected.empty() ? "the file" : join(expected, ", "));
}

constexpr auto table = std::to_array<native_check>({
    {"check_file_test", file_test},
    {"check_file_contents", file_contents},
    {"check_file_stat", file_stat},
});

}  // namespace

native_checks file_checks() {
  return table;
}

}  // namespace muster::agent
