// The readers and writers behind plan_file.hpp. Readers take decoded text.
#pragma once

#include "config/plan_draft.hpp"

namespace muster {

void read_toml(std::string_view text, plan_draft& draft);
void read_sls(std::string_view text, plan_draft& draft);
void read_csv(std::string_view text, plan_draft& draft);
void read_row(const std::vector<std::pair<std::string, std::string>>& columns, plan_draft& draft);

std::string write_toml(const plan& whole);
std::string write_sls(const plan& whole);
std::string write_csv(const plan& whole);

}  // namespace muster
