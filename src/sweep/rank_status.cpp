#include "sweep/rank_status.h"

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

Json encode(const TrialUpdate& update) {
  const TrialResult& result = update.result;
  Json history = Json::array();
  for (const Epoch& epoch : result.history)
    history.push_back({{"steps", epoch.steps}, {"metrics", epoch.metrics}});
  return {{"index", result.index},
          {"status", result.status},
          {"history", history},
          {"best_epoch", result.best_epoch},
          {"error", result.error},
          {"is_data_error", is_data_error(result.exception)},
          {"samples", update.samples},
          {"is_at_rest", update.is_at_rest},
          {"metrics", result.metrics},
          {"awaits_groups", update.awaits_groups},
          {"checkpoint", Json::binary({update.checkpoint.begin(), update.checkpoint.end()})},
          {"model", Json::binary({update.model.begin(), update.model.end()})}};
}

TrialUpdate decode_update(const Json& json) {
  TrialResult result{.index = json.at("index"),
                     .status = json.at("status"),
                     .best_epoch = json.at("best_epoch"),
                     .metrics = json.at("metrics").get<Metrics>(),
                     .error = json.at("error")};
  for (const Json& epoch : json.at("history")) {
    result.history.push_back(
        {std::ssize(result.history) + 1, epoch.at("steps"), epoch.at("metrics").get<Metrics>()});
  }
  if (result.status == Status::failed) {
    result.exception = json.at("is_data_error").get<bool>()
                           ? std::make_exception_ptr(DataError(result.error))
                           : std::make_exception_ptr(Error(result.error));
  }
  const auto bytes_at = [&](const char* key) {
    return std::string(json.at(key).get_binary().begin(), json.at(key).get_binary().end());
  };
  return {std::move(result),        json.at("samples"),     json.at("is_at_rest"),
          json.at("awaits_groups"), bytes_at("checkpoint"), bytes_at("model")};
}

std::string encode(const RankStatus& status) {
  Json json = {{"updates", Json::array()},     {"warnings", status.warnings},
               {"running", Json::array()},     {"samples", status.samples},
               {"is_idle", status.is_idle},    {"was_stopped", status.was_stopped},
               {"timed_out", status.timed_out}};
  for (const TrialUpdate& update : status.updates) json["updates"].push_back(encode(update));
  for (const TrialProgress& trial : status.running) {
    json["running"].push_back({trial.index, trial.epoch, trial.epochs, trial.samples,
                               trial.total_samples, trial.samples_per_second, encode(trial.loss),
                               encode(trial.score)});
  }
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

void add(RankStatus& all, const Json& json) {
  for (const Json& update : json.at("updates")) all.updates.push_back(decode_update(update));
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

RankStatus gather(Communicator& communicator, RankStatus own) {
  if (communicator.size() == 1) return own;
  const std::vector<std::string> messages = communicator.channel().exchange(encode(own));
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    if (rank != communicator.rank()) add(own, Json::from_cbor(messages[rank]));
  }
  return own;
}

}  // namespace covey
