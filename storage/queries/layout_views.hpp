// The queries about layouts.
#pragma once

#include "storage/layouts.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {

reply list_layouts(const snapshot& view, const api_call& call);
reply show_layouts(const snapshot& view, const api_call& call);
reply show_layout_values(const snapshot& view, const api_call& call);
reply show_layout_keys(const snapshot& view, const api_call& call);
reply export_layout(const snapshot& view, const api_call& call);

/// The layout that the call names, at the moment that it asks about.
result<layout_view> layout_in(const snapshot& view, const api_call& call, std::string_view name);
/// For the call's `entity` and `keys`.
reply layout_values_in(const snapshot& view, const layout_view& from, const api_call& call);
/// Its name, type and xname, and its values of these keys: null for one that it lacks.
value entity_row(const layout_view& from, layouts::entity_id id,
                 const std::vector<layouts::key_id>& keys = {});

}  // namespace muster::storage
