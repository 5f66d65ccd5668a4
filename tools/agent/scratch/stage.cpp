#include "tools/agent/scratch/stage.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>
#include <vector>

#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t block_bytes = 1 << 20;
/// A directory that another node is making at this moment may not be usable yet.
constexpr int max_attempts = 6;
constexpr std::chrono::milliseconds first_pause{10};

std::unexpected<error> cannot(std::string_view verb, const fs::path& path, int cause = errno) {
  const bool may_pass = cause == ENOENT || cause == ESTALE || cause == EIO;
  return fail(may_pass ? error_kind::not_found : error_kind::unavailable, "cannot {} {}: {}", verb,
              path.string(), std::strerror(cause));
}

/// FNV-1a, which is the same on every node.
std::uint64_t hash_of(std::string_view text) {
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;
  for (const unsigned char letter : text)
    hash = (hash ^ letter) * 0x100'0000'01b3;
  return hash ^ hash >> 32U;
}

result<> with_retries(const auto& attempt) {
  auto done = attempt();
  for (int count = 1; count < max_attempts && !done && done.error().kind == error_kind::not_found;
       ++count) {
    std::this_thread::sleep_for(first_pause * (1 << count));
    done = attempt();
  }
  return done;
}

result<> pour(const fs::path& from, const fs::path& to, const struct stat& source) {
  const descriptor input{::open(from.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC)};
  if (!input)
    return cannot("read", from);
  const descriptor output{::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!output)
    return cannot("write", to);
  static std::vector<char> block(block_bytes);
  for (ssize_t size = 0; (size = ::read(input.get(), block.data(), block.size())) != 0;) {
    if (size < 0)
      return cannot("read", from);
    for (ssize_t done = 0, count = 0; done < size; done += count) {
      count = ::write(output.get(), block.data() + done, size - done);
      if (count < 0)
        return cannot("write", to);
    }
  }
  const std::array times{source.st_atim, source.st_mtim};
  if (::fsync(output.get()) != 0 || ::fchmod(output.get(), source.st_mode & ACCESSPERMS) != 0 ||
      ::futimens(output.get(), times.data()) != 0)
    return cannot("write", to);
  return {};
}

/// A file that is there already is replaced only by a whole one.
result<> copy_entry(const fs::path& from, const fs::path& to) {
  struct stat source{};
  struct stat existing{};
  if (::lstat(from.c_str(), &source) != 0)
    return cannot("read", from);
  if (!S_ISREG(source.st_mode) && !S_ISLNK(source.st_mode))
    return {};
  const bool replaces = ::lstat(to.c_str(), &existing) == 0;
  const auto made =
      replaces ? to.parent_path() / fmt::format(".staging-{:x}", hash_of(to.native())) : to;
  if (replaces)
    ::unlink(made.c_str());
  std::error_code fault;
  if (S_ISLNK(source.st_mode))
    fs::copy_symlink(from, made, fault);
  auto done = fault                     ? cannot("write", to, fault.value())
              : S_ISLNK(source.st_mode) ? result<>{}
                                        : pour(from, made, source);
  if (done && replaces && ::rename(made.c_str(), to.c_str()) != 0)
    done = cannot("replace", to);
  if (!done)
    ::unlink(made.c_str());
  return done;
}

class tree_copy {
 public:
  tree_copy(const stage_options& options, std::uint64_t share, std::uint64_t shares)
      : from_{options.from}, to_{options.to}, share_{share}, shares_{shares} {}

  /// It saves what it can, and then tells of the first failure.
  result<> run() {
    std::error_code fault;
    if (!fs::is_directory(from_, fault))
      return cannot("read", from_, fault ? fault.value() : ENOTDIR);
    const auto source = fs::canonical(from_, fault) / "";
    if ((fs::weakly_canonical(to_, fault) / "").native().starts_with(source.native()))
      return fail(error_kind::conflict, "{} is inside {}", to_.string(), from_.string());
    if (fs::create_directories(to_, fault); fault && !fs::is_directory(to_))
      return cannot("make", to_, fault.value());
    ::umask(0);
    for (pending_ = {""}; !pending_.empty();) {
      const auto next = std::move(pending_.back());
      pending_.pop_back();
      copy_directory(next);
    }
    if (failures_ > 1)
      first_.error().message += fmt::format(" (and {} more)", failures_ - 1);
    return first_;
  }

 private:
  void note(result<> done) {
    if (!done && failures_++ == 0)
      first_ = std::move(done);
  }

  /// The other nodes have yet to write into it, so it stays writable for the user.
  result<> make_directory(const fs::path& path) const {
    struct stat source{};
    if (::lstat((from_ / path).c_str(), &source) != 0)
      return cannot("read", from_ / path);
    if (::mkdir((to_ / path).c_str(), (source.st_mode & ACCESSPERMS) | S_IRWXU) != 0 &&
        errno != EEXIST)
      return cannot("make", to_ / path);
    return {};
  }

  void copy_directory(const fs::path& directory) {
    std::error_code fault;
    for (fs::directory_iterator next{from_ / directory, fault}, end; !fault && next != end;
         next.increment(fault)) {
      const auto path = directory / next->path().filename();
      std::error_code ignored;
      if (!next->is_symlink(ignored) && next->is_directory(ignored)) {
        auto made = with_retries([&] { return make_directory(path); });
        if (made)
          pending_.push_back(path);
        note(std::move(made));
      } else if (hash_of(path.native()) % shares_ == share_) {
        note(with_retries([&] { return copy_entry(from_ / path, to_ / path); }));
      }
    }
    if (fault)
      note(cannot("list", from_ / directory, fault.value()));
  }

  fs::path from_;
  fs::path to_;
  std::uint64_t share_;
  std::uint64_t shares_;
  std::vector<fs::path> pending_;
  result<> first_;
  std::uint64_t failures_ = 0;
};

}  // namespace

result<> become_user(std::uint32_t uid, std::uint32_t gid) {
  if (::getuid() == uid && uid != 0)
    return {};
  const auto* user = ::getpwuid(uid);
  if ((user == nullptr ? ::setgroups(0, nullptr) : ::initgroups(user->pw_name, gid)) != 0 ||
      ::setresgid(gid, gid, gid) != 0 || ::setresuid(uid, uid, uid) != 0)
    return cannot("become user", std::to_string(uid));
  // The next agent begins the copy anew.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  return {};
}

result<> stage(const stage_options& options) {
  const auto parts = split(options.share, '/');
  const auto share = parse_unsigned(parts.front()).value_or(0);
  const auto shares = parse_unsigned(parts.back()).value_or(0);
  if (parts.size() != 2 || share == 0 || share > shares)
    return fail("a share is K/N, with K from 1 to N");
  if (auto changed = become_user(options.uid, options.gid); !changed)
    return changed;
  ::umask(022);
  return tree_copy{options, share - 1, shares}.run();
}

}  // namespace muster::agent
