// Each function reads what follows a command's name. It gives nothing if it printed help instead.
#pragma once

#include <optional>

#include "attach/attach.hpp"
#include "build/builder.hpp"
#include "new/project.hpp"
#include "run/run.hpp"
#include "serve/serve.hpp"

namespace caper::tool {

struct ProfileOptions {
  /// Nothing for `caper profile list`.
  std::optional<profile::Profile> shown;
};

std::optional<ProjectOptions> parse_new(const Arguments& arguments);
std::optional<BuildOptions> parse_build(const Arguments& arguments);
std::optional<RunOptions> parse_run(const Arguments& arguments);
/// `caper infer` is a run of a program of our own.
std::optional<RunOptions> parse_infer(const Arguments& arguments);
std::optional<AttachOptions> parse_attach(const Arguments& arguments);
std::optional<ServeOptions> parse_serve(const Arguments& arguments);
std::optional<fs::path> parse_status(const Arguments& arguments);
std::optional<ProfileOptions> parse_profile_command(const Arguments& arguments);
std::optional<std::string> parse_info(const Arguments& arguments);
bool parse_list(const Arguments& arguments);

}  // namespace caper::tool
