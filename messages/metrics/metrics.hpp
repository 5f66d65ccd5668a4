// Figures for Prometheus. Counters and timings belong to the process, and any thread may feed them.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

namespace prometheus {
class Counter;
class Histogram;
class Registry;
}  // namespace prometheus

namespace muster::metrics {

using labels = std::map<std::string, std::string>;

class counter {
 public:
  counter(const std::string& name, const std::string& help);
  void add(double amount = 1) const;

 private:
  prometheus::Counter& count_;
};

/// A histogram of seconds, from half a millisecond to ten minutes.
class timing {
 public:
  timing(const std::string& name, const std::string& help);
  void observe(std::chrono::duration<double> length) const;

 private:
  prometheus::Histogram& spread_;
};

/// One scrape: what is read for it, and then the process's counters and timings.
class page {
 public:
  page();
  ~page();

  void gauge(const std::string& name, const std::string& help, double reading,
             const labels& about = {});
  void total(const std::string& name, const std::string& help, double count,
             const labels& about = {});
  std::string text() const;

 private:
  std::unique_ptr<prometheus::Registry> own_;
};

}  // namespace muster::metrics
