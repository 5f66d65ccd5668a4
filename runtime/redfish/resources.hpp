// What one call has read from a controller, and what it still wants. No I/O.
//
// A reading is a plain function that asks for resources and maps them. What it asks for and is not
// there yet comes back as pending, and is queued. The driver fetches the queue with `next` and
// `take`, and runs the function again, until a run leaves nothing waiting. Each resource is fetched
// once, so links can form no loop, and the depth is that of the function.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/redfish/reply.hpp"

namespace muster::redfish {

inline constexpr std::size_t max_reply_bytes = 4 << 20;
inline constexpr std::size_t max_call_bytes = 64 << 20;
inline constexpr std::size_t max_call_requests = 8192;
inline constexpr std::size_t max_collection_members = 2048;
inline constexpr std::size_t max_collection_pages = 256;

/// `refused` will be the same next time: the resource is missing, forbidden or elsewhere.
enum class progress { pending, read, refused, failed };

struct resource {
  std::string link;
  std::string key;
  progress now = progress::pending;
  const value* content = nullptr;

  bool is_read() const { return now == progress::read; }
  /// Null unless it is read.
  const value& body() const;
  const value& operator[](std::string_view field) const { return body()[field]; }
  /// The last step of its path.
  std::string id() const;
};

struct collection {
  /// Of its pages.
  progress now = progress::pending;
  /// Those that could not be read too, each once, in natural order. Empty while pages are pending.
  std::vector<const resource*> members;

  /// Every page and every member is read.
  bool is_whole() const;
};

class resources {
 public:
  /// Whether a link that leads to nothing is worth a problem.
  enum class need { expected, optional };

  /// `origin` is in normal form.
  explicit resources(std::string origin) : origin_{std::move(origin)} {}
  resources(const resources&) = delete;
  resources& operator=(const resources&) = delete;

  // For the reading. A field without a link gives an empty resource or collection that is read.
  const resource& root();
  const resource& get(const value& link, need wanted = need::expected);
  /// Leaves out the members whose keys `skip` picks.
  const collection& list(const value& link, need wanted = need::expected,
                         bool (*skip)(std::string_view key) = nullptr);
  /// The resources that an array of links names.
  collection gather(const value::array& links);
  bool is_waiting() const { return !queue_.empty(); }
  /// "PATH: CAUSE", sorted.
  std::vector<std::string> problems() const { return {problems_.begin(), problems_.end()}; }
  /// The problem with one resource.
  std::string problem_with(std::string_view link) const;

  // For the driver.
  std::optional<request> next();
  /// The reply to what `next` gave last.
  void take(reply answer);
  /// Fails whatever is not read yet, now and later.
  void stop(std::string_view cause);

 private:
  struct listing {
    collection result;
    std::string key;
    bool (*skip)(std::string_view) = nullptr;
    std::vector<resource*> listed;
    std::set<std::string> pages;
    /// A page listed something that is no member.
    bool flawed = false;
  };
  /// For one resource, or else for one page of a listing.
  struct errand {
    std::string path;
    need wanted = need::expected;
    resource* one = nullptr;
    listing* many = nullptr;
    bool expand = false;
    /// A plain request in the place of an expanded one that failed.
    bool fallback = false;
  };

  resource& entry(std::string_view link);
  void want(resource& one, need wanted);
  void want_page(listing& many, std::string_view link, need wanted);
  void take_resource(errand& done, reply answer);
  void take_page(errand& done, reply answer);
  void add_members(listing& many, const value& page, bool expanded);
  void finish(listing& many, progress how);
  progress complain(std::string_view key, const reply& answer, need wanted);
  void complain(std::string_view link, std::string_view cause);

  std::string origin_;
  std::unordered_map<std::string, resource> resources_;
  std::unordered_map<std::string, listing> listings_;
  std::set<const resource*> queued_;
  std::deque<value> documents_;
  std::deque<errand> queue_;
  std::set<std::string> problems_;
  /// The query that expands a collection's members; empty if there is none that works.
  std::string expansion_;
  /// Until then, a refused expansion could not be told from a refused login.
  bool read_beyond_root_ = false;
  bool stopped_ = false;
  std::size_t requests_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace muster::redfish
