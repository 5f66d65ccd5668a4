// The images' shelf in the artifact store, and the routes that change and check it.
#pragma once

#include "actors/support/subsystem.hpp"
#include "messages/worker_pool.hpp"
#include "runtime/artifacts/shelf.hpp"

namespace muster::boot {

class image_store {
 public:
  explicit image_store(hub_context& hub) : hub_{hub} {}

  result<> start();
  void stop();

  std::string path_of(std::string_view digest) const { return shelf_->path_of(digest); }

 private:
  class upload;

  result<std::unique_ptr<upload_sink>> receive(const api_call& call);
  void remove(const api_call& call, const api_responder& respond);
  result<std::string> verify(const api_call& call) const;

  hub_context& hub_;
  std::shared_ptr<artifacts::shelf> shelf_;
  std::atomic<bool> is_stopping_ = false;
  /// Deletes files, which the journal's threads may not wait for.
  worker_pool sweeper_{1};
  worker_pool verifier_{1};
};

}  // namespace muster::boot
