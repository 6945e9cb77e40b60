#include "ranks/channel.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <thread>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/wording.h"

namespace covey {
namespace {

/// One for each lane, and one for farewells.
constexpr int kTagsOfChannel = Channel::kLanes + 1;

/// No checksum starts with it.
constexpr char kRefusal = '!';

/// An exchange sends this first, which is all of a short message.
struct Opening {
  std::int64_t length = 0;
  std::array<char, 248> text{};
};

template <class Kind>
Wire::Payload payload_of(const std::shared_ptr<Kind>& object) {
  return {std::as_writable_bytes(std::span(object.get(), 1)), object};
}

/// Calls `move` with each piece of what an opening has no room for. MPI counts bytes in an int.
template <class Move>
void for_each_further_piece(const std::shared_ptr<std::string>& text, const Move& move) {
  constexpr std::size_t kLongest = 1 << 30;
  for (std::size_t done = Opening().text.size(); done < text->size(); done += kLongest)
    move(Wire::Payload{std::as_writable_bytes(
                           std::span(*text).subspan(done, std::min(kLongest, text->size() - done))),
                       text});
}

Channel::Facts decode_facts(const std::string& text) {
  const std::vector<std::string> parts = split(text, '\0');
  Channel::Facts facts;
  for (std::size_t index = 0; index + 1 < parts.size(); index += 2)
    facts[parts[index]] = parts[index + 1];
  return facts;
}

}  // namespace

Channel::Channel(std::shared_ptr<Wire> wire, std::int64_t number, int first, int size, bool in_step)
    : wire_(std::move(wire)),
      number_(number),
      first_tag_(static_cast<int>(number % (Wire::kTags / kTagsOfChannel)) * kTagsOfChannel),
      first_(first),
      rank_(wire_->rank() - first),
      size_(size),
      in_step_(in_step),
      peers_(size) {
  for (int other = 0; other < size; ++other) {
    if (other == rank_) continue;
    Peer& peer = peers_[other];
    peer.farewell = std::make_shared<Farewell>();
    peer.leaving = wire_->receive(first_ + other, tag_of(kLanes), payload_of(peer.farewell));
    peer.leaving->let_finish();
  }
}

Channel::~Channel() {
  try {
    leave();
  } catch (const std::exception&) {
    return;  // A wire that is broken tells the others by itself.
  }
}

void Channel::leave(const std::string& error) {
  if (size_ == 1 || std::exchange(has_left_, true)) return;
  for (int other = 0; other < size_; ++other) {
    if (other == rank_) continue;
    const auto farewell = std::make_shared<Farewell>(Farewell{peers_[other].sent});
    error.copy(farewell->error.data(), farewell->error.size() - 1);
    wire_->send(first_ + other, tag_of(kLanes), payload_of(farewell));
  }
  receiving_ = {};
  sending_.clear();
}

void Channel::require_member() const {
  if (has_left_) fail<Error>("this rank has left the others, since an earlier step was broken off");
}

void Channel::send(Lane lane, int to, Wire::Payload payload) {
  require_member();
  sending_.push_back(
      {to, peers_[to].sent[lane]++, wire_->send(first_ + to, tag_of(lane), std::move(payload))});
}

void Channel::receive(Lane lane, int from, Wire::Payload payload) {
  require_member();
  ++asked_[lane];
  receiving_[lane].push_back({from, peers_[from].asked[lane]++,
                              wire_->receive(first_ + from, tag_of(lane), std::move(payload))});
}

bool Channel::has_received(Lane lane, std::int64_t count) {
  std::deque<Pending>& pending = receiving_[lane];
  while (!pending.empty() && pending.front().transfer->is_done()) pending.pop_front();
  return asked_[lane] - std::ssize(pending) >= count;
}

// One that never came has sent no farewell, which leaves that as one of no messages.
bool Channel::has_left(int other) const {
  return peers_[other].leaving->is_done() || wire_->has_ended_without(first_ + other, number_);
}

bool Channel::has_sent_all() {
  // One that has left takes no more.
  while (!sending_.empty() &&
         (sending_.front().transfer->is_done() || has_left(sending_.front().peer)))
    sending_.pop_front();
  return sending_.empty();
}

/// Throws if a message is awaited that will never be sent. An error says more than a stop.
void Channel::require_senders() {
  std::optional<int> stopped;
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int other = 0; other < size_; ++other) {
      const Peer& peer = peers_[other];
      if (other == rank_ || !has_left(other) || peer.asked[lane] <= peer.farewell->sent[lane])
        continue;
      was_left_ = true;
      if (peer.farewell->error[0] != 0) fail<Error>("{}", peer.farewell->error.data());
      stopped = first_ + other;
    }
  }
  if (stopped) fail<StoppedError>("rank {} has left", *stopped);
}

void Channel::wait(const std::function<bool()>& poll, const Deadline& deadline) {
  try {
    deadline.poll("the other ranks", in_step_, [&] {
      if (poll() && has_sent_all()) return true;
      require_senders();
      return false;
    });
  } catch (const StoppedError&) {
    leave();
    throw;
  } catch (...) {
    leave(message_of(std::current_exception()));
    throw;
  }
}

std::vector<std::string> Channel::exchange(const std::string& message, const Deadline& deadline) {
  if (size_ == 1) return {message};
  const auto own = std::make_shared<Opening>(Opening{std::ssize(message)});
  message.copy(own->text.data(), own->text.size());
  const auto whole = std::make_shared<std::string>(message);
  std::vector<std::shared_ptr<Opening>> openings(size_, own);
  for (int other = 0; other < size_; ++other) {
    if (other == rank_) continue;
    receive(kExchange, other, payload_of(openings[other] = std::make_shared<Opening>()));
    send(kExchange, other, payload_of(own));
    for_each_further_piece(whole,
                           [&](Wire::Payload piece) { send(kExchange, other, std::move(piece)); });
  }
  std::vector<std::shared_ptr<std::string>> texts;
  wait(
      [&] {
        if (!has_received(kExchange, asked(kExchange))) return false;
        for (int other = static_cast<int>(texts.size()); other < size_; ++other) {
          const auto& text = texts.emplace_back(
              other == rank_ ? whole
                             : std::make_shared<std::string>(openings[other]->length, '\0'));
          if (other == rank_) continue;
          std::memcpy(text->data(), openings[other]->text.data(),
                      std::min(text->size(), own->text.size()));
          for_each_further_piece(
              text, [&](Wire::Payload piece) { receive(kExchange, other, std::move(piece)); });
        }
        return has_received(kExchange, asked(kExchange));
      },
      deadline);
  std::vector<std::string> messages(size_, message);
  for (int other = 0; other < size_; ++other) {
    if (other != rank_) messages[other] = std::move(*texts[other]);
  }
  return messages;
}

void Channel::refuse(const std::string& error, const Deadline& deadline) {
  if (size_ > 1)
    exchange(fmt::format("{}on rank {}: {}", kRefusal, first_ + rank_, error), deadline);
}

std::vector<std::int64_t> Channel::agree(const Facts& facts, std::int64_t number,
                                         const Deadline& deadline) {
  if (size_ == 1) return {number};
  std::string text;
  for (const auto& [key, value] : facts) text += key + '\0' + value + '\0';
  const std::string checksum = fmt::format("{:08x}", crc32c(text));
  std::vector<std::int64_t> numbers;
  for (const std::string& message : exchange(checksum + std::to_string(number), deadline)) {
    if (message.starts_with(kRefusal)) fail<DataError>("{}", message.substr(1));
    if (message.starts_with(checksum))
      numbers.push_back(std::stoll(message.substr(checksum.size())));
  }
  if (std::ssize(numbers) == size_) return numbers;

  const std::vector<std::string> all = exchange(text, deadline);
  const auto other =
      std::ranges::find_if(all, [&](const std::string& each) { return each != all[0]; });
  Facts first = decode_facts(all[0]);
  Facts second = decode_facts(*other);
  for (const auto& [key, value] : first) second.try_emplace(key, "not set");
  std::vector<std::string> differences;
  for (const auto& [key, value] : second) {
    if (const std::string& usual = first.try_emplace(key, "not set").first->second; usual != value)
      differences.push_back(fmt::format("{} is {} on rank {}, and {} on rank {}", key, usual,
                                        first_, value, first_ + (other - all.begin())));
  }
  constexpr std::size_t kMostListed = 4;
  fail<ArgumentError>(
      "the ranks differ: {}",
      join(std::span(differences).first(std::min(differences.size(), kMostListed)), "; "));
}

}  // namespace covey
