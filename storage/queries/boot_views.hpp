// The queries about what nodes boot.
#pragma once

#include "messages/boot.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {

/// The level, the target and the fields of an entry.
value boot_entry_row(std::string_view key, const boot_entry& entry);

/// For each node, the entry that it takes.
reply list_boot_choices(const snapshot& view, const api_call& call);
reply list_boot_entries(const snapshot& view, const api_call& call);
reply list_images(const snapshot& view, const api_call& call);

}  // namespace muster::storage
