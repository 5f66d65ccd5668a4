#include "actors/cluster/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "runtime/artifacts/sha256.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::cluster {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t piece_bytes = 1 << 20;
constexpr std::string_view draft_name = ".arriving";
constexpr std::size_t digest_letters = 64;

bool is_plain_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && !name.contains('/') && !name.contains('\0');
}

/// Of dnsmasq's files only the leases cannot be written anew, and an image that is being uploaded
/// is none yet.
bool is_shared(std::string_view folder, std::string_view name) {
  return is_plain_name(name) && (folder != "dhcp" || name == "leases") &&
         (folder != images_folder || (name.size() == digest_letters && !name.contains('.')));
}

std::vector<listed_file> files_in(const std::string& folder) {
  std::vector<listed_file> files;
  std::error_code fault;
  for (fs::directory_iterator entry{folder, fault}; !fault && entry != fs::directory_iterator{};
       entry.increment(fault))
    if (struct stat about{}; ::stat(entry->path().c_str(), &about) == 0 && S_ISREG(about.st_mode))
      files.push_back({entry->path().filename(), static_cast<std::uint64_t>(about.st_size),
                       about.st_mtim.tv_sec * 1'000'000'000 + about.st_mtim.tv_nsec});
  return files;
}

std::unexpected<error> cannot_write(const std::string& path) {
  return fail(error_kind::unavailable, "cannot write {}: {}", path, std::strerror(errno));
}

result<> fetch(hub_line& line, const std::string& path, const listed_file& file,
               const std::string& target, const std::stop_token& stop) {
  const auto draft = fmt::format("{}/{}", target, draft_name);
  const descriptor out{::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)};
  artifacts::sha256 sum;
  for (std::uint64_t offset = 0;;) {
    const auto got = line.ask(
        {.what = question_kind::piece, .path = path + "/" + file.name, .offset = offset}, stop);
    if (!got)
      return pass(got);
    if (::write(out.get(), got->piece.data(), got->piece.size()) != std::ssize(got->piece))
      return cannot_write(draft);
    sum.add(got->piece);
    offset += got->piece.size();
    if (got->piece.size() < piece_bytes)
      break;
  }
  if (path == images_folder && sum.finish() != file.name)
    return fail(error_kind::unavailable, "the hub's image {} is damaged", file.name);
  const timespec changed{file.changed / 1'000'000'000, file.changed % 1'000'000'000};
  const std::array times{changed, changed};
  const descriptor folder{::open(target.c_str(), O_RDONLY | O_CLOEXEC)};
  if (::futimens(out.get(), times.data()) != 0 || ::fsync(out.get()) != 0 ||
      ::rename(draft.c_str(), (target + "/" + file.name).c_str()) != 0 ||
      ::fsync(folder.get()) != 0)
    return cannot_write(draft);
  return {};
}

}  // namespace

std::string checkpoint_folder(const std::string& member) {
  return "cluster/checkpoint-" + member;
}

reply serve_files(const settings& config, const std::string& member, member_role role,
                  const question& asked) {
  const bool is_piece = asked.what == question_kind::piece;
  const auto folder = asked.path.substr(0, is_piece ? asked.path.rfind('/') : asked.path.npos);
  const bool may_read =
      folder == images_folder ||
      (role != member_role::worker &&
       (folder == checkpoint_folder(member) || std::ranges::count(small_folders, folder) > 0));
  if (!may_read || (is_piece && !is_shared(folder, asked.path.substr(std::min(folder.size() + 1,
                                                                              asked.path.size())))))
    return {asked.id, fmt::format("{} is not given out", printable(asked.path))};
  reply answer{asked.id};
  const auto path = config.data_dir + "/" + asked.path;
  if (!is_piece) {
    answer.files = files_in(path);
    std::erase_if(answer.files, [&](const auto& one) { return !is_shared(folder, one.name); });
    return answer;
  }
  const descriptor in{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  answer.piece.resize(piece_bytes);
  const auto size =
      ::pread(in.get(), answer.piece.data(), piece_bytes, static_cast<off_t>(asked.offset));
  if (size < 0)
    return {asked.id, fmt::format("cannot read {}", path)};
  answer.piece.resize(static_cast<std::size_t>(size));
  return answer;
}

result<> mirror(hub_line& line, const std::string& path, const std::string& target, bool prunes,
                const std::stop_token& stop) {
  const auto theirs = line.ask({.what = question_kind::folder, .path = path}, stop);
  if (!theirs)
    return pass(theirs);
  std::error_code ignored;
  if (!theirs->files.empty())
    fs::create_directories(target, ignored);
  auto ours = files_in(target);
  for (const auto& file : theirs->files) {
    const auto known = std::ranges::find(ours, file.name, &listed_file::name);
    // An image is named by its content.
    const bool is_same = known != ours.end() && known->size == file.size &&
                         (path == images_folder || known->changed == file.changed);
    if (known != ours.end())
      ours.erase(known);
    if (auto got = is_same || !is_plain_name(file.name) ? result<>{}
                                                        : fetch(line, path, file, target, stop);
        !got)
      return got;
  }
  for (const auto& file : prunes ? ours : std::vector<listed_file>{})
    fs::remove(target + "/" + file.name, ignored);
  return {};
}

}  // namespace muster::cluster
