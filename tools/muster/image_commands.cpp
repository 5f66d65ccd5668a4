// The artifact store: image add, list, remove and verify.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "runtime/artifacts/sha256.hpp"
#include "runtime/http/fetch.hpp"
#include "tools/muster/boot_commands.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t shown_digest_length = 12;

/// One line on a terminal, which goes with this value.
class progress {
 public:
  ~progress() {
    if (is_shown_)
      std::fputs("\r\x1b[K", stderr);
  }

  void show(std::string_view work, std::uint64_t bytes) {
    const auto now = std::chrono::steady_clock::now();
    if (!is_terminal_ || now < due_)
      return;
    fmt::print(stderr, "\r\x1b[K{} {}", work, size_text(bytes));
    due_ = now + refresh;
    is_shown_ = true;
  }

 private:
  static constexpr std::chrono::milliseconds refresh{300};

  bool is_terminal_ = ::isatty(STDERR_FILENO) == 1;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + refresh;
};

result<value> send(invocation& call, const std::string& path, text_map parameters) {
  const bool is_input = path == "-";
  const auto unreadable = [&] {
    return fail("cannot read {}: {}", is_input ? "standard input" : printable(path),
                std::strerror(errno));
  };
  // /dev/stdin does not open for a socket or another user's pipe, and begins a file anew.
  const std::unique_ptr<FILE, int (*)(FILE*)> file{
      is_input ? ::fdopen(::dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"),
      std::fclose};
  struct stat status{};
  if (!file || ::fstat(::fileno(file.get()), &status) != 0)
    return unreadable();
  if (S_ISDIR(status.st_mode))
    return fail("{} is a directory", printable(path));
  progress line;
  // With the digest, the hub refuses a file that changes or is damaged on its way.
  if (!is_input && S_ISREG(status.st_mode) && !parameters.contains("sha256")) {
    const auto digest = artifacts::digest_of_file(path, [&](std::uint64_t bytes) {
      line.show("read", bytes);
      return true;
    });
    if (!digest)
      return pass(digest);
    parameters["sha256"] = *digest;
  }
  std::uint64_t sent = 0;
  const auto read = [&](std::span<char> buffer) -> result<std::size_t> {
    const auto size = ::read(::fileno(file.get()), buffer.data(), buffer.size());
    if (size < 0)
      return unreadable();
    line.show("sent", sent += static_cast<std::size_t>(size));
    return size;
  };
  // No size is announced: the hub would wait in vain for the rest of a file that shrinks.
  return call.hub.stream("PUT", "/images", parameters, {.read = read});
}

outcome add(invocation& call) {
  if (call["file"] == "-" && !call.has("name"))
    return fail("an image from standard input needs --name");
  auto parameters = call.pick({"name", "sha256", "replace"});
  parameters.emplace("name", std::filesystem::path{call["file"]}.filename());
  return show(call, send(call, call["file"], parameters), [](const value& image) {
    const auto* verb = !image["changed"].boolean()   ? "unchanged"
                       : image["replaced"].is_null() ? "added"
                                                     : "replaced";
    print_line(fmt::format("{} {}: {}, sha256:{}", verb, image["name"].text(),
                           size_text(image["size"].integer()), image["sha256"].text()));
  });
}

outcome list(invocation& call) {
  return show(call, call.hub.get("/images", call.pick({"at"})), [](const value& images) {
    std::vector<row> rows;
    for (const auto& image : images.items())
      rows.push_back({image["name"].text(), size_text(image["size"].integer()),
                      image["sha256"].text().substr(0, shown_digest_length),
                      cell(image["used_by"])});
    print_table({"NAME", "SIZE", "SHA256", "USED BY"}, rows);
    if (rows.empty())
      print_notice("there is no image; see `muster image add`");
  });
}

outcome remove(invocation& call) {
  if (!call.has("dry_run"))
    if (const auto agreed = confirm(call, fmt::format("Remove {}?", call["name"]), false); !agreed)
      return pass(agreed);
  return show(
      call, call.hub.call("DELETE", "/images", call.pick({"name", "dry_run"})),
      [&](const value& images) {
        for (const auto& image : images.items())
          print_line((call.has("dry_run") ? "would remove " : "removed ") + image["name"].text());
      });
}

outcome verify(invocation& call) {
  const auto checked = call.hub.call("POST", "/images/verify", call.pick({"name"}));
  auto shown = show(call, checked, [](const value& images) {
    std::vector<row> rows;
    for (const auto& image : images.items())
      rows.push_back({image["name"].text(), image["fault"].is_null()
                                                ? "intact"
                                                : image["fault"].text() + "; add it again"});
    print_table({"NAME", "RESULT"}, rows);
  });
  if (!shown)
    return shown;
  return std::ranges::all_of(checked->items(), [](auto& one) { return one["fault"].is_null(); })
             ? done
             : found_problems;
}

}  // namespace

commands image_commands() {
  return {{"image", "Keep kernels, initrds and other files that nodes boot from"},
          {"image add",
           "Store a file under a name",
           {{"FILE", "The file, or - for standard input"},
            {"--name NAME", "The default is the file's name"},
            {"--sha256 DIGEST", "Refuse the file unless it has this digest"},
            {"--replace", "Give new content to a name that nodes boot"}},
           add},
          {"image list", "List the images, and who boots them", {at_option}, list},
          {"image remove",
           "Remove an image that is not in use",
           {{"NAME", "A name, or a digest for all its names"}, dry_run_flag},
           remove},
          {"image verify",
           "Read images again, and compare them with their digests",
           {{"[NAME]", "A name or a digest; the default is all"}},
           verify}};
}

}  // namespace muster::cli
