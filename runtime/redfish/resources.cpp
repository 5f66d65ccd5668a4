// Paging, $expand with its fallback, and the bounds on what one call reads.
#include "runtime/redfish/resources.hpp"

#include <algorithm>
#include <utility>

#include "messages/text.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

constexpr std::size_t max_problems = 200;
constexpr std::size_t max_shown_link_bytes = 256;
constexpr std::string_view root_key = "/redfish/v1";
constexpr std::string_view foreign_link = "not followed: it is no path on this controller";

const resource no_resource{.now = progress::read};
const collection no_collection{.now = progress::read};

std::string expansion_offered(const value& root) {
  const auto& offer = root["ProtocolFeaturesSupported"]["ExpandQuery"];
  if (!offer["NoLinks"].boolean() && !offer["ExpandAll"].boolean())
    return {};
  return fmt::format("$expand={}{}", offer["NoLinks"].boolean() ? '.' : '*',
                     offer["Levels"].boolean() ? "($levels=1)" : "");
}

bool is_page(const reply& answer) {
  const auto& count = answer.body["Members@odata.count"];
  return answer.succeeded() && (answer.body["Members"].is_array() || count == value{0});
}

bool is_expanded(const value& member) {
  return member.members().size() > 3 && !member["Id"].is_null() && member["error"].is_null();
}

bool is_within(std::string_view key, std::string_view ancestor) {
  return key.starts_with(ancestor) &&
         (key.size() == ancestor.size() || key[ancestor.size()] == '/');
}

template <class Resource>
void sort_and_merge(std::vector<Resource*>& members) {
  std::ranges::sort(members, [](const resource* left, const resource* right) {
    return natural_less(left->key, right->key);
  });
  members.erase(std::ranges::unique(members).begin(), members.end());
}

std::string shown(std::string_view link) {
  return printable(link.substr(0, max_shown_link_bytes));
}

}  // namespace

const value& resource::body() const {
  static const value nothing;
  return content != nullptr ? *content : nothing;
}

std::string resource::id() const {
  return shown(std::string_view{key}.substr(key.rfind('/') + 1));
}

bool collection::is_whole() const {
  return now == progress::read && std::ranges::all_of(members, &resource::is_read);
}

const resource& resources::root() {
  return get(root_path);
}

const resource& resources::get(const value& link, need wanted) {
  if (link_of(link).empty())
    return no_resource;
  auto& one = entry(link_of(link));
  want(one, wanted);
  return one;
}

const collection& resources::list(const value& link, need wanted, bool (*skip)(std::string_view)) {
  const auto target = link_of(link);
  if (target.empty())
    return no_collection;
  const auto [found, fresh] = listings_.try_emplace(key_of(target));
  auto& many = found->second;
  if (fresh) {
    many.key = found->first;
    many.skip = skip;
    want_page(many, target, wanted);
  }
  return many.result;
}

collection resources::gather(const value::array& links) {
  collection found{.now = progress::read};
  for (const auto& link : links) {
    if (found.members.size() == max_collection_members) {
      complain(link_of(link), "not followed: it is one of too many links");
      found.now = progress::failed;
      break;
    }
    if (!link_of(link).empty())
      found.members.push_back(&get(link));
  }
  sort_and_merge(found.members);
  return found;
}

std::string resources::problem_with(std::string_view link) const {
  const auto start = shown(key_of(link)) + ": ";
  const auto found = problems_.lower_bound(start);
  if (found != problems_.end() && found->starts_with(start))
    return *found;
  return problems_.empty() ? start + "not read" : *problems_.begin();
}

std::optional<request> resources::next() {
  if (is_waiting() && requests_ >= max_call_requests)
    stop("there are too many resources");
  if (is_waiting() && bytes_ > max_call_bytes)
    stop("the replies are too large in all");
  if (!is_waiting())
    return std::nullopt;
  ++requests_;
  auto& first = queue_.front();
  first.expand = first.many != nullptr && !first.fallback && read_beyond_root_ &&
                 !expansion_.empty() && !first.path.contains("expand=");
  if (!first.expand)
    return request{.path = first.path};
  return request{.path = first.path + (first.path.contains('?') ? '&' : '?') + expansion_,
                 .tentative = true};
}

void resources::take(reply answer) {
  auto done = std::move(queue_.front());
  queue_.pop_front();
  bytes_ += answer.bytes;
  if (done.one != nullptr)
    take_resource(done, std::move(answer));
  else
    take_page(done, std::move(answer));
}

void resources::stop(std::string_view cause) {
  stopped_ = true;
  complain(root_key, fmt::format("not read to the end: {}", cause));
  for (const auto& left : std::exchange(queue_, {})) {
    if (left.one != nullptr)
      left.one->now = progress::failed;
    else
      finish(*left.many, progress::failed);
  }
}

/// A foreign link gets an entry of its own, whatever path it ends in.
resource& resources::entry(std::string_view link) {
  auto key = key_of(link);
  const bool foreign =
      (!link.starts_with('/') || link.starts_with("//")) && !request_path(link, origin_);
  const auto [found, fresh] = resources_.try_emplace(foreign ? std::string{link} : key);
  if (fresh)
    found->second = {.link = std::string{link}, .key = std::move(key)};
  return found->second;
}

void resources::want(resource& one, need wanted) {
  if (one.now != progress::pending || !queued_.insert(&one).second)
    return;
  auto path = request_path(one.link, origin_);
  if (!path) {
    complain(one.link, foreign_link);
    one.now = progress::refused;
  } else if (stopped_) {
    one.now = progress::failed;
  } else {
    queue_.push_back({.path = std::move(*path), .wanted = wanted, .one = &one});
  }
}

void resources::want_page(listing& many, std::string_view link, need wanted) {
  auto path = request_path(link, origin_);
  if (!path) {
    complain(link, foreign_link);
    finish(many, progress::refused);
  } else if (!many.pages.insert(key_of(link)).second) {
    complain(many.key, "its pages form a loop");
    finish(many, progress::refused);
  } else if (many.pages.size() > max_collection_pages) {
    complain(many.key, "it has too many pages");
    finish(many, progress::refused);
  } else if (stopped_) {
    finish(many, progress::failed);
  } else {
    queue_.push_back({.path = std::move(*path), .wanted = wanted, .many = &many});
  }
}

void resources::take_resource(errand& done, reply answer) {
  auto& one = *done.one;
  const bool is_root = one.key == root_key;
  if (is_root && !answer.has_resource() && answer.status != 0 && !answer.is_denied() &&
      done.path != root_key) {
    done.path = root_key;
    return queue_.push_front(std::move(done));
  }
  if (!answer.has_resource() || !pointed_at(answer.body, one.link).is_object()) {
    one.now = complain(one.key, answer, done.wanted);
    return;
  }
  one.now = progress::read;
  one.content = &pointed_at(documents_.emplace_back(std::move(answer.body)), one.link);
  if (is_root)
    expansion_ = expansion_offered(*one.content);
  else
    read_beyond_root_ = true;
}

void resources::take_page(errand& done, reply answer) {
  auto& many = *done.many;
  if (done.expand && !is_page(answer)) {
    done.fallback = true;
    return queue_.push_front(std::move(done));
  }
  if (!is_page(answer))
    return finish(many, complain(many.key, answer, done.wanted));
  if (done.fallback)
    expansion_.clear();
  read_beyond_root_ = true;
  const auto& page = documents_.emplace_back(std::move(answer.body));
  if (many.listed.size() + page["Members"].items().size() > max_collection_members) {
    complain(many.key, "it has too many members");
    return finish(many, progress::failed);
  }
  add_members(many, page, done.expand || done.path.contains("expand="));
  auto more = link_of(page["Members@odata.nextLink"]);
  if (more.empty())
    more = link_of(page["@odata.nextLink"]);
  if (more.empty())
    finish(many, progress::read);
  else
    want_page(many, more, need::expected);
}

void resources::add_members(listing& many, const value& page, bool expanded) {
  for (const auto& member : page["Members"].items()) {
    if (link_of(member).empty()) {
      complain(many.key, "a member has no link");
      many.flawed = true;
      continue;
    }
    auto& one = entry(link_of(member));
    if (is_within(many.key, one.key)) {
      complain(many.key, "a member links back to what holds it");
      many.flawed = true;
    } else if (many.skip == nullptr || !many.skip(one.key)) {
      many.listed.push_back(&one);
      if (expanded && is_expanded(member) && one.now == progress::pending &&
          !queued_.contains(&one)) {
        one.now = progress::read;
        one.content = &member;
      }
    }
  }
}

void resources::finish(listing& many, progress how) {
  sort_and_merge(many.listed);
  for (auto* member : many.listed)
    want(*member, need::expected);
  many.result = {.now = how == progress::read && many.flawed ? progress::refused : how,
                 .members = {many.listed.begin(), many.listed.end()}};
}

progress resources::complain(std::string_view key, const reply& answer, need wanted) {
  if (!answer.is_missing() || wanted == need::expected)
    complain(key, answer.cause());
  const bool lasting = answer.is_missing() || answer.is_denied() || answer.status == 405 ||
                       answer.status == 501 || answer.message_id().contains("License");
  return lasting ? progress::refused : progress::failed;
}

void resources::complain(std::string_view link, std::string_view cause) {
  if (problems_.size() < max_problems || link == root_key)
    problems_.insert(fmt::format("{}: {}", shown(link), cause));
}

}  // namespace muster::redfish
