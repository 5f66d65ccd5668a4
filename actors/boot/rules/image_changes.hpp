// The changes to the records of images. Each reads all boot entries, so that it conflicts with a
// change that begins to use the image.
#pragma once

#include "messages/api.hpp"
#include "messages/boot.hpp"
#include "storage/transaction.hpp"

namespace muster::boot {

inline constexpr std::size_t max_images = 10'000;

/// A name that has other content gets the new one. If entries boot that name, this takes
/// `may_replace`. The reply's "replaced" is the digest that the name had.
result<value> add_image(storage::transaction& change, const std::string& name,
                        const image_record& image, bool may_replace);

/// The call's "name" is a name, or a digest for all the names that have it.
result<value> remove_images(storage::transaction& change, const api_call& call);

}  // namespace muster::boot
