#pragma once

// What a run folder calls its files, which docs/formats.md describes.

namespace covey::folder_names {

inline constexpr const char* kLock = ".lock";
inline constexpr const char* kManifest = "run.json";
inline constexpr const char* kSummary = "results.json";
inline constexpr const char* kTable = "results.csv";
inline constexpr const char* kReport = "report.html";
inline constexpr const char* kDiagnostics = "diagnostics.json";
inline constexpr const char* kHeldOut = "held_out.csv";
inline constexpr const char* kGroups = "groups.csv";
inline constexpr const char* kTrials = "trials";
/// The frozen weights that its models share.
inline constexpr const char* kBase = "base";
/// A run folder of its own, and the file there that says which winner it is for.
inline constexpr const char* kRefit = "refit";
inline constexpr const char* kRefitPlan = "plan.txt";

inline constexpr const char* kConfig = "config.toml";
inline constexpr const char* kHistory = "metrics.jsonl";
inline constexpr const char* kEvents = "events.out.tfevents.covey";
inline constexpr const char* kCheckpoint = "checkpoint.safetensors";
inline constexpr const char* kPreviousCheckpoint = "checkpoint.previous.safetensors";
inline constexpr const char* kGroupLog = "checkpoint.groups";

}  // namespace covey::folder_names
