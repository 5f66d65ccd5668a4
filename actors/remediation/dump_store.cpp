#include "actors/remediation/dump_store.hpp"

#include <fstream>

#include "actors/remediation/rules/dumps.hpp"
#include "actors/support/pause.hpp"
#include "messages/agent_link.hpp"
#include "messages/event.hpp"
#include "messages/xname.hpp"

namespace muster::remediation {
namespace {

using storage::transaction;

std::string header_of(const http_request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? "" : found->second;
}

bool is_a_dump(const storage::store& store, const std::string& digest) {
  const auto look = [&] {
    bool is_found = false;
    store.latest().each<dump_record>(
        [&](auto, const dump_record& dump) { is_found |= dump.sha256 == digest; });
    return result<bool>{is_found};
  };
  return storage::guarded(look).value_or(true);
}

}  // namespace

/// For the worker's thread.
class dump_store::upload {
 public:
  upload(dump_store& owner, http_request request)
      : owner_{owner}, request_{std::move(request)}, arriving_{owner.arriving_bytes_} {}
  ~upload() { *arriving_ -= counted_; }
  upload(const upload&) = delete;

  /// Nothing while there is more to come.
  std::optional<result<value>> take(std::string_view piece, bool is_last) {
    const auto sender = storage::guarded([&] { return owner_.sender_of(request_); });
    if (!sender || sender->second == 0 || (file_ && *sender != sender_))
      return sender ? fail(error_kind::conflict, "the hub is not waiting for this core")
                    : pass(sender);
    sender_ = *sender;
    auto written = storage::guarded([&] { return write(piece); });
    if (written && !is_last)
      return std::nullopt;
    // A hook that has read nothing may try again.
    if (written && file_->size() == 0)
      return fail("the core is empty");
    const auto core = written ? keep() : pass(written);
    const auto recorded = owner_.hub_.journal.update_and_wait<void>(
        std::string{by_the_hub}, [&](transaction& change) {
          return record_dump(change, sender_.first, sender_.second, core);
        });
    *arriving_ -= std::exchange(counted_, 0);
    file_.reset();
    if (!recorded)
      return pass(recorded);
    return core ? result<value>{value::object{{"sha256", core->sha256}, {"size", core->size}}}
                : fail(error_kind::forbidden, "{}", core.error().message);
  }

 private:
  result<> write(std::string_view piece) {
    counted_ += piece.size();
    *arriving_ += piece.size();
    if (*arriving_ + storage::dump_bytes(owner_.hub_.store.latest()) >
        owner_.hub_.config.remediation.dump_quota)
      return fail("the core does not fit into the quota for dumps");
    if (!file_) {
      auto begun = owner_.shelf_->begin();
      if (!begun)
        return pass(begun);
      file_ = std::move(*begun);
    }
    return file_->write(piece);
  }

  result<dump_record> keep() {
    dump_record core{sender_.first,   sender_.second, "",
                     file_->digest(), file_->size(),  storage::wall_clock()};
    const auto kept = file_->keep();
    return kept ? result<dump_record>{std::move(core)} : pass(kept);
  }

  dump_store& owner_;
  http_request request_;
  std::shared_ptr<std::atomic<std::uint64_t>> arriving_;
  std::uint64_t counted_ = 0;
  std::pair<std::string, std::uint64_t> sender_;
  std::unique_ptr<artifacts::shelf::draft> file_;
};

result<std::pair<std::string, std::uint64_t>> dump_store::sender_of(
    const http_request& request) const {
  const auto node = header_of(request, "muster-node");
  transaction read{hub_.store.latest(), ""};
  const auto identity =
      type_of(node) == xname_type::node ? read.get<identity_record>(node) : std::nullopt;
  if (!identity || identity->public_key.empty() ||
      crypto::digest(header_of(request, "authorization")) !=
          crypto::digest("Bearer " + dump_token(hub_.keys, identity->public_key)))
    return fail(error_kind::forbidden, "this is not the present identity of {}", printable(node));
  return std::pair{node, awaited_dump(read, node)};
}

result<> dump_store::start() {
  auto opened = artifacts::shelf::open(hub_.config.data_dir + "/artifacts/dumps",
                                       std::bind_front(is_a_dump, std::cref(hub_.store)));
  if (!opened)
    return pass(opened);
  shelf_ = std::move(*opened);
  hub_.node_routes[std::string{dump_turn_path}].handle = [this](const auto& request,
                                                                const auto& respond) {
    worker_.post([=, this] {
      const auto sender = storage::guarded([&] { return sender_of(request); });
      respond(sender ? result<value>{value::object{{"send", sender->second != 0}}} : pass(sender));
    });
  };
  hub_.node_routes[std::string{dump_path}].stream = [this](const http_request& request) {
    return [this, core = std::make_shared<upload>(*this, request)](std::string piece, bool is_last,
                                                                   http::responder respond) {
      worker_.post([core, piece = std::move(piece), is_last, respond = std::move(respond)] {
        const auto ended = core->take(piece, is_last);
        respond(ended ? reply_to_node(*ended) : http_reply{.status = http::go_on});
      });
    };
  };
  const auto read = [this](const api_call& call, const api_responder& respond) {
    respond(storage::guarded([&] { return read_piece(call); }));
  };
  const auto removing = [this](const api_call& call, api_responder respond) {
    remove(
        call.who, [call](transaction& change) { return remove_dumps(change, call); },
        std::move(respond));
  };
  hub_.routes.push_back({"GET",
                         "/dumps/content",
                         role::admin,
                         {"id!", "offset"},
                         read,
                         false,
                         "application/octet-stream"});
  hub_.routes.push_back({"DELETE", "/dumps", role::admin, {"id!", "dry_run?"}, removing});
  expiry_ = std::jthread{[this](const std::stop_token& stop) {
    const auto retention = hub_.config.remediation.dump_retention;
    const auto interval = std::min<std::chrono::milliseconds>(
        std::chrono::minutes{10}, ceil<std::chrono::milliseconds>(retention));
    do {
      remove(
          std::string{by_the_hub},
          [=](transaction& change) {
            return expire_dumps(change, storage::wall_clock() - retention);
          },
          [](const auto&) {});
    } while (pause(stop, interval));
  }};
  return {};
}

void dump_store::stop() {
  expiry_ = {};
  worker_.stop();
}

void dump_store::remove(std::string by, const std::function<result<value>(transaction&)>& decide,
                        api_responder respond) {
  hub_.journal.update<value>(
      std::move(by), decide,
      [this, respond = std::move(respond)](const result<value>& rows, sequence) {
        worker_.post([=, this] {
          if (!rows)
            return respond(pass(rows));
          for (const auto& row : rows->items())
            shelf_->collect(row["sha256"].text());
          respond(to_json(*rows));
        });
      });
}

result<std::string> dump_store::read_piece(const api_call& call) const {
  const auto id = call.number("id", 0);
  const auto offset = call.number("offset", 0);
  if (!id || !offset)
    return pass(id ? offset : id);
  const auto dump = hub_.store.latest().get<dump_record>(storage::number_key(*id));
  if (!dump)
    return fail(error_kind::not_found, "there is no dump {}", *id);
  std::string piece(std::min(dump->size - std::min(*offset, dump->size), max_piece_bytes), '\0');
  std::ifstream file{shelf_->path_of(dump->sha256), std::ios::binary};
  if (!file.seekg(static_cast<std::streamoff>(std::min(*offset, dump->size)))
           .read(piece.data(), std::ssize(piece)))
    return fail(error_kind::unavailable, "the file of dump {} is missing or cut short", *id);
  return piece;
}

}  // namespace muster::remediation
