#include "sweep/config/datasets.h"

#include "base/file.h"
#include "covey/open.h"
#include "sweep/config/toml.h"

namespace covey::config {
namespace {

constexpr Names<data::SplitMethod, 3> kSplitMethods = {
    {{"automatic", data::SplitMethod::automatic},
     {"stratified", data::SplitMethod::stratified},
     {"random", data::SplitMethod::random}}};

}  // namespace

void Datasets::resolve_path(Item& item) const {
  const std::filesystem::path given = *item.as<std::string>();
  // On the command line, a path that the shell completed is relative to the working folder.
  const bool from_here =
      item.origin.starts_with("--set") && !is_present(folder_ / given) && is_present(given);
  const std::filesystem::path whole =
      std::filesystem::absolute(from_here ? given : folder_ / given);
  // Links among the folders are followed, but not the file's own, whose name finds its labels.
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::canonical(whole.parent_path(), error);
  item.value = (error ? whole : parent / whole.filename()).string();
}

data::Source Datasets::open(const Item& path) {
  const std::string& name = *path.as<std::string>();
  if (!sources_.contains(name))
    sources_.emplace(name, at_place(path.origin, [&] { return data::open(name); }));
  return sources_.at(name);
}

std::shared_ptr<TrainingData> Datasets::read(Item& table) {
  Section section(table, "in [data]");
  const std::int64_t seed = section.integer("seed", 0, kFinite);
  const bool shuffle = section.flag("shuffle", true);
  const data::SplitMethod method = section.choice("split", kSplitMethods, "automatic");
  section.text("train", std::nullopt);
  Item* validation = section.optional("validation");
  section.finish();

  Item& train = *section.optional("train");
  resolve_path(train);
  Validation held_out;
  const bool has_validation_file =
      validation != nullptr && validation->as<std::string>() != nullptr;
  if (has_validation_file) {
    resolve_path(*validation);
  } else if (validation != nullptr) {
    held_out = section.number_of(*validation, "validation", kBetweenZeroAndOne);
  }

  std::shared_ptr<TrainingData>& made = datasets_[inline_text(table)];
  if (made) return made;
  const data::Source source = open(train);
  if (has_validation_file) held_out = open(*validation);
  made = at_place(validation != nullptr ? validation->origin : train.origin, [&] {
    return std::make_shared<TrainingData>(
        with_validation({source, {}, seed, shuffle}, held_out, method));
  });
  at_place(table.origin, [&] { made->targets(); });
  return made;
}

}  // namespace covey::config
