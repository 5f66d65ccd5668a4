#include "messages/problem.hpp"

#include "messages/value.hpp"

namespace muster {
namespace {

std::string_view title_of(unsigned status) {
  constexpr std::pair<unsigned, std::string_view> titles[] = {
      {400, "Bad Request"},        {401, "Unauthorized"}, {403, "Forbidden"},
      {404, "Not Found"},          {409, "Conflict"},     {413, "Request Entity Too Large"},
      {503, "Service Unavailable"}};
  for (const auto& [known, title] : titles)
    if (known == status)
      return title;
  return "Internal Server Error";
}

}  // namespace

std::string problem_json(unsigned status, std::string_view detail) {
  return to_json(value::object{{"type", "about:blank"},
                               {"title", title_of(status)},
                               {"detail", detail},
                               {"status", status}});
}

}  // namespace muster
