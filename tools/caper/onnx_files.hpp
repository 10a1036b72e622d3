// The files that `caper infer` reads but that its arguments don't name.
#pragma once

#include "tools/lib/results/output_files.hpp"

namespace caper::tool::cli {

/// Those that a model may keep its tensors in. A model that can't be read has none.
Arguments external_data_of(const fs::path& model);
/// The models, their external data and the tensors under a folder of test cases.
Arguments files_of_cases(const fs::path& folder);

}  // namespace caper::tool::cli
