#include "sweep/bulletin.h"

#include "formats/json.h"

namespace covey {
namespace {

// Messages are CBOR, which keeps every bit of a score, and NaN too.
using formats::Json;

bool is_data_error(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const DataError&) {
    return true;
  } catch (...) {
    return false;
  }
  return false;
}

Json encode(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

std::optional<double> optional_number(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<double>());
}

Json encode(const News& news) {
  const TrialResult& result = news.result;
  Json history = Json::array();
  for (const Epoch& epoch : result.history)
    history.push_back({{"steps", epoch.steps}, {"metrics", epoch.metrics}});
  return {{"index", result.index},   {"status", result.status},
          {"history", history},      {"best_epoch", result.best_epoch},
          {"error", result.error},   {"is_data_error", is_data_error(result.exception)},
          {"samples", news.samples}, {"is_at_rest", news.is_at_rest}};
}

News decode_news(const Json& json) {
  TrialResult result{.index = json.at("index"),
                     .status = json.at("status"),
                     .best_epoch = json.at("best_epoch"),
                     .error = json.at("error")};
  for (const Json& epoch : json.at("history")) {
    result.history.push_back(
        {std::ssize(result.history) + 1, epoch.at("steps"), epoch.at("metrics").get<Metrics>()});
  }
  if (result.best_epoch > 0) result.metrics = result.history.at(result.best_epoch - 1).metrics;
  if (result.status == Status::failed) {
    result.exception = json.at("is_data_error").get<bool>()
                           ? std::make_exception_ptr(DataError(result.error))
                           : std::make_exception_ptr(Error(result.error));
  }
  return {std::move(result), json.at("samples"), json.at("is_at_rest")};
}

std::string encode(const Bulletin& bulletin) {
  Json json = {{"news", Json::array()},          {"warnings", bulletin.warnings},
               {"running", Json::array()},       {"samples", bulletin.samples},
               {"is_idle", bulletin.is_idle},    {"was_stopped", bulletin.was_stopped},
               {"timed_out", bulletin.timed_out}};
  for (const News& news : bulletin.news) json["news"].push_back(encode(news));
  for (const TrialProgress& trial : bulletin.running) {
    json["running"].push_back({trial.index, trial.epoch, trial.epochs, trial.samples,
                               trial.total_samples, trial.samples_per_second, encode(trial.loss),
                               encode(trial.score)});
  }
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

void add(Bulletin& all, const Json& json) {
  for (const Json& news : json.at("news")) all.news.push_back(decode_news(news));
  for (const Json& warning : json.at("warnings")) all.warnings.push_back(warning);
  for (const Json& row : json.at("running")) {
    all.running.push_back({row[0],
                           {},
                           row[1],
                           row[2],
                           row[3],
                           row[4],
                           row[5],
                           optional_number(row[6]),
                           optional_number(row[7])});
  }
  all.samples += json.at("samples").get<std::int64_t>();
  all.is_idle = all.is_idle && json.at("is_idle").get<bool>();
  all.was_stopped = all.was_stopped || json.at("was_stopped").get<bool>();
  all.timed_out = all.timed_out || json.at("timed_out").get<bool>();
}

}  // namespace

Bulletin gather(Team& team, Bulletin own) {
  if (team.size() == 1) return own;
  const std::vector<std::string> messages = team.exchange(encode(own));
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    if (rank != team.rank()) add(own, Json::from_cbor(messages[rank]));
  }
  return own;
}

}  // namespace covey
