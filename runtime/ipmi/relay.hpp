// Shares serial consoles among viewers who fetch their output. A controller has only one console,
// so all the viewers of a node share one line, which is given back when the last of them leaves.
// Any thread may call it. Callbacks run under its lock, and neither block nor call it.
#pragma once

#include <sys/eventfd.h>

#include <map>
#include <mutex>
#include <thread>

#include "messages/time.hpp"
#include "runtime/ipmi/client.hpp"
#include "runtime/ipmi/socket.hpp"

namespace muster::ipmi {

struct relay_limits {
  std::size_t viewers = 512;
  /// Of each line's latest output. A viewer that falls further behind is told what it lost.
  std::size_t kept_bytes = 256 << 10;
  /// How long a read waits for output.
  std::chrono::milliseconds read_wait = std::chrono::seconds{10};
  /// A viewer that has not read for so long has gone.
  std::chrono::milliseconds idle_time = std::chrono::seconds{60};
};

class relay {
 public:
  struct output {
    std::string bytes;
    /// Where the next read begins.
    std::uint64_t next = 0;
    std::uint64_t lost = 0;
    /// Why there will be no more; empty while there may.
    std::string ended;
  };
  using reader = std::function<void(const result<output>&)>;

  struct guest {
    std::string node;
    /// Gets the place at which to begin reading.
    std::function<void(const result<std::uint64_t>&)> joined;
    /// Gets the reason, once, also if joining failed.
    std::function<void(const std::string&)> left;
  };
  using opener = std::function<void(callback<std::shared_ptr<serial_line>>)>;

  explicit relay(relay_limits limits = {});
  ~relay() { stop(); }

  /// Calls `open` before it returns, unless the node's line is there or on its way.
  void join(const std::string& id, guest who, const opener& open);
  /// A viewer's earlier read, if it still waits, is answered with nothing.
  void read(const std::string& id, std::uint64_t from, reader done);
  /// Returns how many bytes the line has taken.
  result<std::size_t> write(const std::string& id, std::string_view bytes, bool send_break);
  result<> leave(const std::string& id);
  void stop();

 private:
  struct line {
    /// Null until it is open, and once it has ended.
    std::shared_ptr<serial_line> serial;
    std::string kept;
    /// The place of the first byte that is kept.
    std::uint64_t start = 0;
    std::string ended;

    std::uint64_t end() const { return start + kept.size(); }
  };
  struct viewer {
    guest who;
    std::shared_ptr<line> source;
    reader waiting;
    std::uint64_t from = 0;
    /// Of its latest read.
    instant since;
  };

  void on_opened(const std::shared_ptr<line>& which,
                 std::expected<std::shared_ptr<serial_line>, failure> got);
  void run(const std::stop_token& stop);
  void receive(line& from) const;
  void tend_viewers();
  static void answer(viewer& to, const std::string& ended = {});
  void drop(const std::string& id, const std::string& why);

  relay_limits limits_;
  descriptor wake_{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::mutex mutex_;
  std::map<std::string, viewer> viewers_;
  bool stopped_ = false;
  std::jthread thread_;
};

}  // namespace muster::ipmi
