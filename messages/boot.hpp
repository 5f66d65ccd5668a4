// What nodes boot: images, and the entries that name a kernel, an initrd and parameters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "messages/names_of.hpp"

namespace muster {

/// A file in the artifact store that the boot service may hand out, under its name.
struct image_record {
  static constexpr std::string_view table = "image";

  /// In lower-case hex. Several names may share it.
  std::string sha256;
  std::uint64_t size = 0;

  bool operator==(const image_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("sha256", self.sha256);
    field("size", self.size);
  }
};

/// Whom an entry is for. A node takes the first of these that it has; `discovery` is for machines
/// that are not known.
enum class boot_level { node, group, role, default_, discovery };
constexpr auto names_of(boot_level /*tag*/) {
  return name_list("node", "group", "role", "default", "discovery");
}

/// Under `boot_key`.
struct boot_entry {
  static constexpr std::string_view table = "boot";

  /// Each is an image's name, `digest_prefix` and an image's digest, or a URL.
  std::string kernel;
  std::string initrd;
  std::string params;

  bool operator==(const boot_entry&) const = default;
  static void fields(auto& self, auto&& field) {
    field("kernel", self.kernel);
    field("initrd", self.initrd);
    field("params", self.params);
  }
};

inline constexpr std::string_view digest_prefix = "sha256:";

/// `target` is an xname, the name of a group or a role, or empty.
inline std::string boot_key(boot_level level, std::string_view target = "") {
  return std::string{name_of(level)} + "/" + to_lower(target);
}

inline boot_level level_in(std::string_view key) {
  return parse_enum<boot_level>(key.substr(0, key.find('/'))).value_or(boot_level::node);
}

inline std::string_view target_in(std::string_view key) {
  return key.substr(key.find('/') + 1);
}

}  // namespace muster
