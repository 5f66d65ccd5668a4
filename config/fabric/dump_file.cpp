// Reads what ibnetdiscover prints. Each line about a port is a claim about both ends of a link, and
// the claims are held against each other once all are read. Lines of no known form are noise.
#include <unordered_map>
#include <utility>

#include "config/fabric/cursor.hpp"
#include "config/fabric/files.hpp"

namespace muster::fabric {
namespace {

using fault = dump_fault::kind;

constexpr std::uint8_t max_lmc = 7;

struct claimed_end {
  device_kind kind = device_kind::adapter;
  guid id = 0;
  guid port_id = 0;
  std::uint8_t number = 0;
  std::uint16_t lid = 0;
  std::uint8_t lmc = 0;
  std::string_view description;
};

struct claim {
  claimed_end near;
  claimed_end far;
  rate active;
  std::uint32_t line = 0;
};

/// "S-0000000000003000", with its quotes.
bool take_id(cursor& at, claimed_end& end) {
  if (!at.take("\""))
    return false;
  end.kind = at.take("S-")   ? device_kind::switch_
             : at.take("R-") ? device_kind::router
                             : device_kind::adapter;
  return (end.kind != device_kind::adapter || at.take("H-")) && at.number(end.id, 16) &&
         at.take("\"") && end.id != 0;
}

/// [1], then perhaps [ext 3] and (GUID).
bool take_port(cursor& at, claimed_end& end) {
  if (!at.take("[") || !at.number(end.number) || !at.take("]"))
    return false;
  if (at.take("[ext"))
    at.seek("]");
  return !at.take("(") || (at.number(end.port_id, 16) && at.take(")"));
}

/// Quotes in it are not escaped, so it ends at the last one.
bool take_description(cursor& at, std::string_view& into) {
  const auto end = at.take("\"") ? at.rest.rfind('"') : at.rest.npos;
  if (end == at.rest.npos)
    return false;
  into = at.rest.substr(0, end);
  at.rest.remove_prefix(end + 1);
  return true;
}

bool take_lids(cursor& at, claimed_end& end) {
  return at.number(end.lid) && (!at.take("lmc") || (at.number(end.lmc) && end.lmc <= max_lmc));
}

bool take_header_word(cursor& at) {
  return at.take("Switch") || at.take("Ca") || at.take("Hca") || at.take("Rt");
}

bool take_kind(cursor& at, claimed_end& end) {
  end.kind = at.take("SW")   ? device_kind::switch_
             : at.take("RT") ? device_kind::router
                             : device_kind::adapter;
  return end.kind != device_kind::adapter || at.take("CA");
}

bool take_listed_port(cursor& at, claimed_end& end) {
  const bool is_whole = at.number(end.lid) && at.number(end.number) && at.number(end.id, 16);
  end.port_id = end.id;
  return is_whole && end.id != 0;
}

class dump_reader {
 public:
  explicit dump_reader(const std::string& file) { net_.file = file; }

  void read(std::string_view line, std::uint32_t number) {
    line_ = number;
    cursor at{line};
    claimed_end own;
    std::uint64_t count = 0;
    if (cursor ahead{line}; ahead.take("[") && ahead.number(count) && ahead.take("]")) {
      // A shell says "[1]+ Done".
      require(read_port(at) || !line.contains('"'), line);
    } else if (ahead = {line}; take_header_word(ahead) && ahead.number(count) && ahead.take("\"")) {
      take_header_word(at);
      require(read_header(at), line);
    } else if (ahead = {line}; take_kind(ahead, own) && ahead.number(count)) {
      take_kind(at, own);
      require(read_listing(at, own), line);
    } else {
      read_complaint(line);
      read_attribute(at);
    }
  }

  result<subnet> finish() {
    for (const auto& one : claims_)
      if (one.far.id != 0)
        settle(one);
    if (devices_.empty())
      return fail("{}: there is no device in it; is it the output of ibnetdiscover?",
                  printable(net_.file));
    for (auto& [id, one] : devices_)
      net_.devices.push_back(std::move(one));
    net_.sort();
    name_devices(net_, {});
    locate_dead_spots();
    std::ranges::stable_sort(net_.faults, {}, &dump_fault::line);
    return std::move(net_);
  }

 private:
  void note(fault what, std::uint32_t line, std::string text) {
    net_.faults.push_back({what, line, std::move(text)});
  }

  void require(bool is_read, std::string_view line) {
    if (!is_read)
      note(fault::unreadable, line_, fmt::format("cannot read '{}'", line.substr(0, 100)));
  }

  void read_attribute(cursor at) {
    if (at.take("vendid="))
      at.number(next_.vendor, 16);
    else if (at.take("devid="))
      at.number(next_.model, 16);
    else if (at.take("sysimgguid="))
      at.number(next_.system, 16);
    else if (at.take("#") && at.seek("Initiated from node"))
      at.number(net_.head.origin, 16);
  }

  /// "DR path" also begins the lines of progress, which say "->".
  void read_complaint(std::string_view line) {
    cursor at{line};
    if (line.contains(" -> ") || !at.seek("DR path") || !at.seek("dlid") || !at.seek(";"))
      return;
    auto path = std::string{at.word()};
    path.erase(path.find_last_of("0123456789") + 1);
    if (std::ranges::count(dead_paths_, path, &decltype(dead_paths_)::value_type::first) == 0)
      dead_paths_.emplace_back(path, line_);
  }

  bool read_header(cursor at) {
    auto attributes = std::exchange(next_, {});
    claimed_end own;
    current_ = {};
    if (!at.number(attributes.port_count) || !take_id(at, own) || !at.seek("#") ||
        !take_description(at, own.description) || (at.seek("lid") && !take_lids(at, own)))
      return false;
    current_ = own;
    if (const auto [first, is_new] = headers_.emplace(own.id, line_); !is_new) {
      const auto& known = devices_[own.id];
      if (known.kind != own.kind || known.description != own.description || known.lid != own.lid)
        note(fault::duplicate_guid, line_,
             fmt::format("the GUID {} is that of '{}' here, and of '{}' in line {}",
                         guid_text(own.id), own.description, known.description, first->second));
      return true;
    }
    auto& made = device_for(own);
    made.vendor = attributes.vendor;
    made.model = attributes.model;
    made.system = attributes.system;
    made.port_count = attributes.port_count;
    return true;
  }

  bool read_port(cursor at) {
    claim made{.near = current_, .line = line_};
    if (current_.id == 0 || !take_port(at, made.near) || !take_id(at, made.far) ||
        !take_port(at, made.far) || !at.take("#") ||
        (at.take("lid") && !take_lids(at, made.near)) ||
        !take_description(at, made.far.description) || !at.take("lid") || !at.number(made.far.lid))
      return false;
    // A speed that is newer than this program leaves the rate unknown, and the link there.
    const auto word = at.word();
    made.active = parse_rate(word).value_or(rate{});
    if (const auto count = devices_[current_.id].port_count; made.near.number > count)
      note(fault::contradiction, line_,
           fmt::format("port {} is listed for a device with {}", made.near.number,
                       counted(count, "port")));
    add(made);
    return !made.active.empty() || word.starts_with("??");
  }

  bool read_listing(cursor at, const claimed_end& own) {
    claim made{.near = own, .line = line_};
    if (!take_listed_port(at, made.near))
      return false;
    const auto width = at.word();
    const auto lane = at.word();
    made.active = parse_rate(fmt::format("{}{}", width, lane)).value_or(rate{});
    const bool has_peer = at.take("-");
    if (has_peer && (!take_kind(at, made.far) || !take_listed_port(at, made.far) || !at.take("(")))
      return false;
    const auto end = at.take("'") ? at.rest.rfind('\'') : at.rest.npos;
    const auto names = at.rest.substr(0, end);
    const auto middle = has_peer ? names.find("' - '") : names.size();
    if (end == at.rest.npos || middle == names.npos)
      return false;
    made.near.description = names.substr(0, middle);
    made.far.description = has_peer ? names.substr(middle + 5) : "";
    auto& known = device_for(made.near);
    known.port_count = std::max(known.port_count, made.near.number);
    if (const auto first = headers_.emplace(known.id, line_).first;
        known.kind != own.kind || known.description != made.near.description)
      note(fault::duplicate_guid, line_,
           fmt::format("the GUID {} is that of '{}' here, and of '{}' in line {}",
                       guid_text(known.id), made.near.description, known.description,
                       first->second));
    add(made);
    return true;
  }

  device& device_for(const claimed_end& end) {
    const auto [found, is_new] = devices_.try_emplace(end.id);
    if (is_new)
      found->second = {.id = end.id, .kind = end.kind, .description = std::string{end.description}};
    if (is_new && end.kind == device_kind::switch_)
      std::tie(found->second.lid, found->second.lmc) = std::pair{end.lid, end.lmc};
    return found->second;
  }

  static void fill(port& own, const claimed_end& near, const claimed_end& far,
                   const claim& source) {
    if (near.kind != device_kind::switch_)
      std::tie(own.id, own.lid, own.lmc) = std::tuple{near.port_id, near.lid, near.lmc};
    own.peer = far.id;
    own.peer_port = far.number;
    own.active = far.id == 0 ? rate{} : source.active;
    own.line = source.line;
  }

  std::string text_of(guid id, std::uint8_t number) {
    return id == 0 ? "nothing"
                   : fmt::format("'{}' ({}) port {}",
                                 devices_.contains(id) ? trim(devices_[id].description) : "",
                                 guid_text(id), number);
  }

  void add(const claim& made) {
    auto& own = devices_[made.near.id].port_for(made.near.number);
    if (own.line == 0) {
      fill(own, made.near, made.far, made);
      claims_.push_back(made);
    } else if (own.peer != made.far.id || own.peer_port != made.far.number) {
      note(fault::contradiction, line_,
           fmt::format("{} has another peer in line {}", text_of(made.near.id, own.number),
                       own.line));
    }
  }

  void settle(const claim& one) {
    const bool has_record = headers_.contains(one.far.id);
    const bool is_first_mention = !devices_.contains(one.far.id);
    auto& peer = device_for(one.far);
    auto& back = peer.port_for(one.far.number);
    const auto stated = [&] {
      return fmt::format("{} leads to {}", text_of(one.near.id, one.near.number),
                         text_of(peer.id, back.number));
    };
    if (peer.kind != one.far.kind)
      note(fault::contradiction, one.line,
           fmt::format("{}, which is no {}", stated(), name_of(one.far.kind)));
    if (back.line == 0) {
      fill(back, one.far, one.near, one);
      peer.port_count = std::max(peer.port_count, back.number);
      if (has_record || is_first_mention)
        note(fault::contradiction, one.line,
             fmt::format("{}, which {}", stated(),
                         has_record ? "does not list that link" : "is not listed itself"));
    } else if (back.peer != one.near.id || back.peer_port != one.near.number) {
      note(fault::contradiction, one.line,
           fmt::format("{}, but in line {} that port leads to {}", stated(), back.line,
                       text_of(back.peer, back.peer_port)));
    } else if (back.line < one.line && back.active != one.active && back.active.is_known() &&
               one.active.is_known()) {
      note(fault::rates, one.line,
           fmt::format("{} at {}, but line {} has {}", stated(), to_string(one.active), back.line,
                       to_string(back.active)));
    }
  }

  /// Follows each directed route from the origin, as far as the dump has links.
  void locate_dead_spots() {
    for (const auto& [path, line] : dead_paths_) {
      const auto detail = fmt::format("the directed route {} in line {}", path, line);
      dead_spot spot{.detail = "no answer on " + detail};
      const auto steps = split(path, ',');
      const auto* at = net_.find(net_.head.origin);
      for (std::size_t step = 1; step < steps.size() && at != nullptr; ++step) {
        const auto number = static_cast<std::uint8_t>(parse_unsigned(steps[step]).value_or(0));
        spot = {at->id, number, detail};
        at = at->port_at(number) == nullptr ? nullptr : net_.find(at->port_at(number)->peer);
      }
      net_.head.dead_spots.push_back(std::move(spot));
    }
  }

  subnet net_;
  std::unordered_map<guid, device> devices_;
  /// The line in which each device is first listed itself.
  std::unordered_map<guid, std::uint32_t> headers_;
  std::vector<claim> claims_;
  std::vector<std::pair<std::string, std::uint32_t>> dead_paths_;
  /// What the lines before a header have said.
  device next_;
  claimed_end current_;
  std::uint32_t line_ = 0;
};

}  // namespace

result<subnet> read_dump(std::string_view text, const std::string& file) {
  dump_reader reader{file};
  for_lines(text, [&](std::string_view line, std::uint32_t number) { reader.read(line, number); });
  return reader.finish();
}

}  // namespace muster::fabric
