#include "actors/boot/image_store.hpp"

#include "actors/boot/rules/boot_text.hpp"
#include "actors/boot/rules/image_changes.hpp"
#include "storage/queries/views.hpp"

namespace muster::boot {
namespace {

/// In doubt, a file stays.
bool is_an_image(const storage::store& store, const std::string& digest) {
  const auto found = storage::guarded([&] {
    bool named = false;
    store.latest().each<image_record>(
        [&](auto, const image_record& image) { named = named || image.sha256 == digest; });
    return result<bool>{named};
  });
  return found.value_or(true);
}

result<std::string> as_json(const result<value>& reply) {
  return reply ? result<std::string>{to_json(*reply)} : pass(reply);
}

}  // namespace

class image_store::upload final : public upload_sink {
 public:
  upload(image_store& owner, api_call call, std::string promised,
         std::unique_ptr<artifacts::shelf::draft> file)
      : owner_{owner},
        call_{std::move(call)},
        promised_{std::move(promised)},
        file_{std::move(file)} {}

  result<> write(std::string_view piece) override { return file_->write(piece); }

  void finish(api_responder respond) override {
    const image_record image{file_->digest(), file_->size()};
    if (const auto kept = keep(image); !kept) {
      file_.reset();
      return respond(pass(kept));
    }
    const auto decide = [image, call = call_](storage::transaction& change) {
      return add_image(change, call["name"], image, call.is_true("replace"));
    };
    // The draft holds the file until the commit is known, and must not end on the journal's thread.
    auto held = std::make_shared<decltype(file_)>(std::move(file_));
    owner_.hub_.journal.update<value>(
        call_.who, decide,
        [owner = &owner_, held, respond = std::move(respond)](result<value> added, sequence) {
          owner->sweeper_.post([owner, held, respond, added = std::move(added)] {
            held->reset();
            if (added && (*added)["replaced"].is_text())
              owner->shelf_->collect((*added)["replaced"].text());
            respond(as_json(added));
          });
        });
  }

 private:
  result<> keep(const image_record& image) {
    if (image.size == 0)
      return fail("nothing was stored: the file is empty");
    if (!promised_.empty() && promised_ != image.sha256)
      return fail(error_kind::conflict,
                  "nothing was stored: what arrived has the SHA-256 {}, not {}", image.sha256,
                  promised_);
    return file_->keep();
  }

  image_store& owner_;
  api_call call_;
  std::string promised_;
  std::unique_ptr<artifacts::shelf::draft> file_;
};

result<> image_store::start() {
  auto opened = artifacts::shelf::open(hub_.config.data_dir + "/artifacts/images",
                                       std::bind_front(is_an_image, std::cref(hub_.store)));
  if (!opened)
    return pass(opened);
  shelf_ = std::move(*opened);
  const auto check = [this](api_call call, api_responder respond) {
    verifier_.post([this, call = std::move(call), respond = std::move(respond)] {
      respond(storage::guarded([&] { return verify(call); }));
    });
  };
  hub_.routes.insert(hub_.routes.end(),
                     {{.method = "PUT",
                       .path = "/images",
                       .needs = role::admin,
                       .parameters = {"name!", "sha256", "replace?"},
                       .receive = std::bind_front(&image_store::receive, this)},
                      {"DELETE",
                       "/images",
                       role::admin,
                       {"name!", "dry_run?"},
                       std::bind_front(&image_store::remove, this)},
                      {"POST", "/images/verify", role::operator_, {"name"}, check}});
  return {};
}

void image_store::stop() {
  is_stopping_ = true;
  verifier_.stop();
  sweeper_.stop();
}

result<std::unique_ptr<upload_sink>> image_store::receive(const api_call& call) {
  if (const auto named = check_image_name(call["name"]); !named)
    return pass(named);
  const auto promised = call.parameters.contains("sha256") ? parse_digest(call["sha256"]) : "";
  auto file = promised ? shelf_->begin() : pass(promised);
  if (!file)
    return pass(file);
  return std::make_unique<upload>(*this, call, *promised, std::move(*file));
}

void image_store::remove(const api_call& call, const api_responder& respond) {
  hub_.journal.update<value>(
      call.who, [call](storage::transaction& change) { return remove_images(change, call); },
      [this, respond](result<value> removed, sequence) {
        sweeper_.post([this, respond, removed = std::move(removed)] {
          if (removed)
            shelf_->collect(removed->items().at(0)["sha256"].text());
          respond(as_json(removed));
        });
      });
}

result<std::string> image_store::verify(const api_call& call) const {
  const auto wanted = parse_digest(call["name"]).value_or(call["name"]);
  std::vector<std::pair<std::string, std::string>> images;
  hub_.store.latest().each<image_record>([&](std::string_view name, const image_record& image) {
    if (wanted.empty() || wanted == name || wanted == image.sha256)
      images.emplace_back(name, image.sha256);
  });
  if (images.empty() && !wanted.empty())
    return fail(error_kind::not_found, "there is no image {}", printable(call["name"]));
  std::map<std::string, std::string> faults;
  storage::json_rows rows;
  for (const auto& [name, digest] : images) {
    if (!faults.contains(digest)) {
      const auto found =
          artifacts::digest_of_file(path_of(digest), [this](auto) { return !is_stopping_; });
      faults[digest] = !found             ? found.error().message
                       : *found == digest ? ""
                                          : "its content has changed";
    }
    rows.add(value::object{
        {"name", name}, {"sha256", digest}, {"fault", storage::or_null(faults[digest])}});
  }
  return rows.finish();
}

}  // namespace muster::boot
