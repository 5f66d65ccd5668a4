#include "tools/muster/backup_folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "messages/text.hpp"
#include "runtime/artifacts/sha256.hpp"
#include "runtime/process/descriptor.hpp"
#include "storage/verify.hpp"

namespace muster::cli {
namespace {

namespace fs = std::filesystem;

bool stays_inside(std::string_view path) {
  return printable(path) == path && std::ranges::none_of(split(path, '/'), [](auto step) {
           return step.empty() || step == "." || step == "..";
         });
}

result<std::string> copy_file(const value& file, const piece_reader& read, const fs::path& target) {
  std::error_code ignored;
  fs::create_directories(target.parent_path(), ignored);
  std::ofstream out{target, std::ios::binary};
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write, ignored);
  artifacts::sha256 sum;
  for (std::uint64_t offset = 0; out && std::cmp_less(offset, file["size"].integer());) {
    const auto piece = read(file["path"].text(), offset);
    if (!piece || piece->empty())
      return piece ? fail(error_kind::conflict, "{} is damaged: it ends early", file["path"].text())
                   : pass(piece);
    out.write(piece->data(), std::ssize(*piece));
    sum.add(*piece);
    offset += piece->size();
  }
  out.close();
  if (!out)
    return fail(error_kind::unavailable, "cannot write {}: {}", target.string(),
                std::strerror(errno));
  return sum.finish();
}

}  // namespace

result<value> copy_files(const value& files, const piece_reader& read, const std::string& folder) {
  value copied = value::array{};
  for (const auto& file : files.items()) {
    const auto& path = file["path"].text();
    if (!stays_inside(path))
      return fail("'{}' is no file of a backup", printable(path));
    const auto digest = copy_file(file, read, fs::path{folder} / path);
    if (!digest)
      return pass(digest);
    if (file["sha256"].is_text() && file["sha256"] != *digest)
      return fail(error_kind::conflict, "{} is damaged: its SHA-256 has changed", path);
    copied.push(value{file}.set("sha256", *digest));
  }
  const auto synced = sync_folder(folder);
  return synced ? result<value>{std::move(copied)} : pass(synced);
}

result<storage::head> check_data(const std::string& folder) {
  const auto store = storage::store::open(folder, storage::store::access::read);
  if (!store)
    return pass(store);
  const auto found = storage::verify(**store);
  if (!found.faults.empty())
    return fail(error_kind::conflict, "the store is not whole:\n{}", join(found.faults, "\n"));
  return storage::head{.epoch = (*store)->epoch(), .seq = found.seq};
}

void remove_files(const value& files, const std::string& folder) {
  std::error_code ignored;
  for (const auto& file : files.items())
    if (const auto& path = file["path"].text(); stays_inside(path))
      fs::remove_all(fs::path{folder} / split(path, '/')[0], ignored);
}

result<> sync_folder(const std::string& folder) {
  const descriptor opened{::open(folder.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!opened || ::syncfs(opened.get()) != 0)
    return fail(error_kind::unavailable, "cannot write {}: {}", folder, std::strerror(errno));
  return {};
}

}  // namespace muster::cli
