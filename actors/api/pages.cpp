#include "actors/api/pages.hpp"

#include <algorithm>

#include "storage/disk_reserve.hpp"

namespace muster::api {
namespace {

/// Trusted types with no policy make the browser refuse every way of turning text into markup.
constexpr std::string_view security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

const embedded_file* file_at(std::string_view path) {
  constexpr std::string_view folder = "/console/";
  const auto name = path == "/"                ? "index.html"
                    : path.starts_with(folder) ? path.substr(folder.size())
                                               : "";
  const auto files = console_files();
  const auto found = std::ranges::find(files, name, &embedded_file::name);
  return found == files.end() ? nullptr : &*found;
}

const char* content_type_of(std::string_view name) {
  return name.ends_with(".html")  ? "text/html; charset=utf-8"
         : name.ends_with(".css") ? "text/css; charset=utf-8"
         : name.ends_with(".svg") ? "image/svg+xml"
                                  : "text/javascript; charset=utf-8";
}

}  // namespace

bool is_page(const http_request& request) {
  return (request.method == "GET" || request.method == "HEAD") &&
         (request.path == "/healthz" || request.path == "/readyz" ||
          file_at(request.path) != nullptr);
}

http_reply page_for(const hub_context& hub, const http_request& request) {
  if (const auto* file = file_at(request.path))
    return {.content_type = content_type_of(file->name),
            .body = std::string{file->content},
            .headers = {{"Content-Security-Policy", std::string{security_policy}},
                        {"Cache-Control", "no-cache"},
                        {"Cross-Origin-Opener-Policy", "same-origin"},
                        {"Cross-Origin-Resource-Policy", "same-origin"},
                        {"Referrer-Policy", "no-referrer"},
                        {"X-Content-Type-Options", "nosniff"}}};
  const auto ready = request.path == "/healthz" ? result<>{} : hub.journal.readiness();
  const bool is_full = !ready && ready.error().message.starts_with(storage::disk_is_full);
  return {.status = ready     ? 200U
                    : is_full ? 507U
                              : 503U,
          .content_type = "text/plain; charset=utf-8",
          .body = ready     ? "ok\n"
                  : is_full ? fmt::format("{}\n", storage::disk_is_full)
                            : "the journal takes no changes\n",
          .headers = {{"Cache-Control", "no-store"}}};
}

}  // namespace muster::api
