#include "tools/bench/nginx.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

namespace muster::bench {
namespace {

using namespace std::chrono_literals;

constexpr const char* nginx_program = "/usr/sbin/nginx";
constexpr double patience_seconds = 30;

/// As fast as its manual makes it for small files: a worker a core, no log, and a cache of files.
constexpr std::string_view nginx_config = R"({0}
daemon off;
worker_processes auto;
pid {1}nginx.pid;
events {{ worker_connections 4096; multi_accept on; }}
http {{
  access_log off;
  open_file_cache max=16;
  keepalive_requests 100000000;
  client_body_temp_path {1}temp; proxy_temp_path {1}temp; fastcgi_temp_path {1}temp;
  uwsgi_temp_path {1}temp; scgi_temp_path {1}temp;
  server {{ listen 127.0.0.1:{2} backlog=4096; root {1}; }}
}}
)";

std::uint16_t free_port() {
  const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in where{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof where;
  const bool bound = ::bind(probe, reinterpret_cast<sockaddr*>(&where), size) == 0 &&
                     ::getsockname(probe, reinterpret_cast<sockaddr*>(&where), &size) == 0;
  ::close(probe);
  if (!bound)
    throw failure{"there is no free port for nginx"};
  return ntohs(where.sin_port);
}

}  // namespace

nginx::nginx(std::string_view path, std::string_view content) : port_{free_port()} {
  if (!std::filesystem::exists(nginx_program))
    throw failure{"the baseline needs nginx, of the package nginx-light"};
  std::filesystem::create_directories(std::filesystem::path{files_ / path}.parent_path());
  files_.write(path, content);
  // The workers of a root's nginx would be another user's, and could not read the workspace.
  const auto config = files_.write(
      "nginx.conf",
      fmt::format(nginx_config, ::geteuid() == 0 ? "user root;" : "", files_ / "", port_));
  process_ = must(
      child::start({.arguments = {nginx_program, "-e", "stderr", "-p", files_ / "", "-c", config},
                    .errors = files_ / "log"}));
  for (const stopwatch watch; !std::filesystem::exists(files_ / "nginx.pid");)
    if (process_->wait(10ms) || watch.seconds() > patience_seconds)
      throw failure{"nginx did not start: " + files_.read("log")};
}

/// Killing it would leave its workers.
nginx::~nginx() {
  process_->signal(SIGTERM);
  process_->wait(10s);
}

}  // namespace muster::bench
