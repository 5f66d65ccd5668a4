#include "messages/metrics/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace muster::metrics {
namespace {

/// Never destroyed, since threads may feed it while the process ends.
prometheus::Registry& of_process() {
  static auto* const registry = new prometheus::Registry;
  return *registry;
}

prometheus::Histogram::BucketBoundaries buckets() {
  return {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
          0.5,    1,     2.5,    5,     10,   30,    60,   180, 600};
}

}  // namespace

counter::counter(const std::string& name, const std::string& help)
    : count_{prometheus::BuildCounter().Name(name).Help(help).Register(of_process()).Add({})} {}

void counter::add(double amount) const {
  count_.Increment(amount);
}

timing::timing(const std::string& name, const std::string& help)
    : spread_{prometheus::BuildHistogram()
                  .Name(name)
                  .Help(help)
                  .Register(of_process())
                  .Add({}, buckets())} {}

void timing::observe(std::chrono::duration<double> length) const {
  spread_.Observe(length.count());
}

page::page() : own_{std::make_unique<prometheus::Registry>()} {}
page::~page() = default;

void page::gauge(const std::string& name, const std::string& help, double reading,
                 const labels& about) {
  prometheus::BuildGauge().Name(name).Help(help).Register(*own_).Add(about).Set(reading);
}

void page::total(const std::string& name, const std::string& help, double count,
                 const labels& about) {
  prometheus::BuildCounter().Name(name).Help(help).Register(*own_).Add(about).Increment(count);
}

std::string page::text() const {
  const prometheus::TextSerializer writer;
  return writer.Serialize(own_->Collect()) + writer.Serialize(of_process().Collect());
}

}  // namespace muster::metrics
