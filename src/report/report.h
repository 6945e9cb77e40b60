#pragma once

#include <filesystem>
#include <string>

namespace covey {

/// The text of report.html, which depends only on what the folder's results.json, diagnostics.json
/// and metrics.jsonl files hold. The run may still be going. Throws, naming the file, if
/// results.json cannot be read, or if diagnostics.json is there and cannot be read.
std::string render_report(const std::filesystem::path& run_folder);

}  // namespace covey
