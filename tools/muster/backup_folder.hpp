// A backup: the files of a data directory, without the key, and backup.json, which lists them and
// is written last.
#pragma once

#include <functional>

#include "actors/care/rules/data_folder.hpp"
#include "storage/store.hpp"

namespace muster::cli {

inline constexpr int backup_format = 1;

/// Gives the bytes of a file from an offset on, as many as it likes.
using piece_reader = std::function<result<std::string>(const std::string& path, std::uint64_t)>;

/// Copies the `files` of a manifest into `folder`, durably, and returns them with their digests. It
/// fails for one whose digest is not the one in its entry.
result<value> copy_files(const value& files, const piece_reader& read, const std::string& folder);

/// Fails unless the store in `folder` is whole. Returns its end.
result<storage::head> check_data(const std::string& folder);

/// Removes what `copy_files` has made.
void remove_files(const value& files, const std::string& folder);

result<> sync_folder(const std::string& folder);

}  // namespace muster::cli
