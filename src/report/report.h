#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace covey {

/// The text of report.html, which depends only on what the folder's results.json, diagnostics.json
/// and metrics.jsonl files hold. The run may still be going. Throws, naming the file, if
/// results.json cannot be read, or if diagnostics.json is there and cannot be read.
std::string render_report(const std::filesystem::path& run_folder);

/// How a trial was set up, as names and values.
using TrialFacts = std::map<std::string, std::string>;
using FactsOf =
    std::function<TrialFacts(const std::filesystem::path& folder, const std::string& id)>;

/// The text of a page with the winners of some runs, their curves, and the facts in which they
/// differ.
std::string render_comparison(const std::vector<std::filesystem::path>& run_folders,
                              const FactsOf& facts_of);

}  // namespace covey
