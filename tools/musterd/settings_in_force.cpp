#include "tools/musterd/settings_in_force.hpp"

#include <unistd.h>

#include <cstdlib>

#include "actors/care/rules/findings.hpp"
#include "config/settings_file.hpp"
#include "messages/text.hpp"

namespace muster {
namespace {

/// Linux takes no longer variable. A longer file is read again at each start.
constexpr std::size_t max_kept_bytes = 100'000;
/// Tells an empty text from none.
constexpr char mark = '+';

std::optional<std::string> kept_in(const std::string& name) {
  const char* text = std::getenv(name.c_str());
  return text != nullptr && text[0] == mark ? std::optional<std::string>{text + 1} : std::nullopt;
}

/// Threads may run by then. glibc only swaps a pointer for a variable that exists.
void keep_in(const std::string& name, const std::optional<std::string>& text) {
  ::setenv(name.c_str(), text && text->size() < max_kept_bytes ? (mark + *text).c_str() : "", 1);
}

}  // namespace

settings_in_force::settings_in_force(std::string data_dir, std::string file, std::string listen)
    : data_dir_{std::move(data_dir)},
      file_{std::move(file)},
      listen_{std::move(listen)},
      // With the id, they mean nothing to a musterd that this one starts.
      current_name_{fmt::format("MUSTERD_SETTINGS_{}", ::getpid())},
      former_name_{current_name_ + "_FORMER"} {
  keep_in(current_name_, kept_in(current_name_));
  keep_in(former_name_, kept_in(former_name_));
}

result<settings> settings_in_force::parse(const result<std::string>& text) const {
  auto config = text ? read_settings(*text, file_) : pass(text);
  if (!config)
    return config;
  config->data_dir = data_dir_;
  config->file = file_;
  if (!listen_.empty()) {
    const auto where = parse_endpoint(listen_);
    if (!where)
      return fail("--listen: {}", where.error().message);
    config->api_listen = *where;
  }
  return config;
}

result<settings> settings_in_force::at_start() {
  const auto kept = kept_in(current_name_);
  const auto text = kept ? result<std::string>{*kept} : settings_text(file_);
  if (text)
    keep_in(current_name_, *text);
  return parse(text);
}

result<settings> settings_in_force::in_file() const {
  return parse(settings_text(file_));
}

result<> settings_in_force::take_file() {
  const auto text = settings_text(file_);
  const auto config = parse(text);
  if (!config)
    return pass(config);
  std::vector<std::string> faults;
  for (const auto& one : care::examine_set_up(*config))
    if (one.weight == care::severity::fault)
      faults.push_back(fmt::format("{}: {}", one.subject, one.problem));
  if (!faults.empty())
    return fail("{}", join(faults, "\n"));
  // Settings that have not come up yet are nothing to go back to.
  if (!kept_in(former_name_))
    keep_in(former_name_, kept_in(current_name_));
  keep_in(current_name_, *text);
  return {};
}

void settings_in_force::confirm() {
  keep_in(former_name_, std::nullopt);
}

bool settings_in_force::fall_back() {
  const auto former = kept_in(former_name_);
  if (former)
    keep_in(current_name_, former);
  confirm();
  return former.has_value();
}

}  // namespace muster
