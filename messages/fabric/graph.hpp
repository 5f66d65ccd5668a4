// A subnet with its links paired up and its devices named. The subnet must outlive it, unchanged.
#pragma once

#include <unordered_map>

#include "messages/fabric/model.hpp"

namespace muster::fabric {

/// A place in `subnet::devices`, `graph::links` or `switch_graph::vertices`.
using index = std::uint32_t;
inline constexpr index nowhere = UINT32_MAX;

struct link_end {
  index device = nowhere;
  std::uint8_t number = 0;
  /// Null if this end knows nothing of the link.
  const port* at = nullptr;
};

struct link {
  /// A switch's end, if there is one.
  link_end a;
  link_end b;
  /// The lesser, if the ends disagree.
  rate active;
  port_state state = port_state::unknown;
  bool missing = false;
  /// To an aggregation node.
  bool is_virtual = false;

  const link_end& end_at(index device) const { return a.device == device ? a : b; }
  const link_end& end_beyond(index device) const { return a.device == device ? b : a; }
};

class graph {
 public:
  explicit graph(const subnet& source);

  const subnet& net;
  std::vector<link> links;
  /// By device.
  std::vector<std::vector<index>> links_of;
  /// By device: short, and unlike any other.
  std::vector<std::string> names;

  index size() const { return static_cast<index>(net.devices.size()); }
  const device& operator[](index place) const { return net.devices[place]; }
  index find(guid id) const;
  /// By GUID, port GUID, name, description, host or xname, in any case.
  std::vector<index> named(std::string_view text) const;
  /// Null if the port has none.
  const link* link_at(index device, std::uint8_t number) const;
  bool joins_switches(const link& one) const;

  /// "GUID:PORT" of its first end.
  std::string id_of(const link& one) const;
  /// "leaf1 port 3".
  std::string text_of(const link_end& end) const;
  /// Names both ends.
  std::string text_of(const link& one) const;
  std::string text_of(const dead_spot& spot) const;
  std::string name_of(guid id) const;

 private:
  void pair_ports();
  void name_devices();

  std::vector<std::vector<index>> by_port_;
  /// Filled by the first call of `named`.
  mutable std::unordered_map<std::string, std::vector<index>> by_name_;
};

/// The switches alone, with parallel cables merged and without loops.
struct switch_graph {
  struct edge {
    index to = 0;
    std::uint32_t cables = 0;
    double gbps = 0;
  };
  struct vertex {
    index device = 0;
    /// In the order of `to`.
    std::vector<edge> edges;
    /// The data rate of each link to a host.
    std::vector<double> hosts;
  };
  enum class with { present_links, missing_links };

  switch_graph(const graph& whole, with which);

  index size() const { return static_cast<index>(vertices.size()); }
  const std::vector<edge>& edges_of(index from) const { return vertices[from].edges; }
  bool are_joined(index one, index other) const;
  /// Links from the nearest of `sources`, or `nowhere`.
  std::vector<index> distances(const std::vector<index>& sources) const;
  /// Numbers the parts that hang together by the edges that `keeps` accepts, from 0.
  std::vector<index> parts(const auto& keeps) const {
    std::vector<index> part(size(), nowhere);
    index count = 0;
    for (index start = 0; start < size(); ++start) {
      if (part[start] != nowhere)
        continue;
      part[start] = count;
      for (std::vector<index> waiting{start}; !waiting.empty();) {
        const auto from = waiting.back();
        waiting.pop_back();
        for (const auto& out : edges_of(from))
          if (part[out.to] == nowhere && keeps(from, out.to)) {
            part[out.to] = count;
            waiting.push_back(out.to);
          }
      }
      ++count;
    }
    return part;
  }
  void join(index one, index other, double gbps);

  std::vector<vertex> vertices;
  /// By device, or `nowhere`.
  std::vector<index> vertex_of;
};

/// How many parts there are in what `switch_graph::parts` returns.
index count_of(const std::vector<index>& parts);

}  // namespace muster::fabric
