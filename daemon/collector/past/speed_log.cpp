#include "daemon/collector/past/speed_log.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lib/base/json_output.hpp"
#include "lib/base/random.hpp"

namespace ibmedic::collector {
namespace {

constexpr std::string_view kKey = "speeds/";

PortSpeeds::Speed measure(const diagnosis::PortRecord& port, Instant now) {
  // Transfers wait while a job uses the port.
  PortSpeeds::Speed speed{now - port.transferred < 1h ? static_cast<float>(port.best_gbps()) : 0};
  for (const diagnosis::PingLog::Peer& peer : port.pings.peers()) {
    const float quickest = peer.quickest_us > 0 ? peer.quickest_us : peer.last_us;
    if (quickest > 0 && port.pings.is_current(peer, now)) {
      speed.rtt_us = speed.rtt_us == 0 ? quickest : std::min(speed.rtt_us, quickest);
    }
  }
  return speed;
}

std::string to_text(const HostSpeeds& speeds) {
  nlohmann::json json = nlohmann::json::object();
  for (const auto& [key, port] : speeds) {
    json[key] = port.save();
  }
  return json_text(json);
}

}  // namespace

void SpeedLog::restore(const StateFile::Values& saved) {
  for (const auto& [key, text] : saved) {
    if (!key.starts_with(kKey)) {
      continue;
    }
    try {
      auto speeds = std::make_shared<HostSpeeds>();
      const auto json = nlohmann::json::parse(text);
      for (const auto& [port, days] : json.items()) {
        (*speeds)[port] = PortSpeeds::restore(days.get<std::vector<std::uint32_t>>());
      }
      hosts_[key.substr(kKey.size())].speeds = std::move(speeds);
    } catch (const nlohmann::json::exception&) {
      continue;  // that host's past begins anew
    }
  }
}

void SpeedLog::follow(diagnosis::Evidence& evidence, Instant now, UnixTime time,
                      StateFile::Changes& changes) {
  if (now - sampled_ < std::clamp<Duration>(std::ssize(evidence.hosts()) * 15ms, 2s, 1min)) {
    return;
  }
  sampled_ = now;
  for (const auto& [name, host] : evidence.hosts()) {
    if (!host.reporting(now)) {
      continue;
    }
    Record& record = hosts_[name];
    auto speeds = std::make_shared<HostSpeeds>(*record.speeds);
    bool has_rate = false;
    for (const auto& [key, id] : host.ports) {
      const PortSpeeds::Speed speed = measure(evidence.port(id), now);
      if (speed.gbps > 0 || speed.rtt_us > 0 || speeds->contains(key)) {
        PortSpeeds& port = (*speeds)[key];
        port.add(speed, time);
        evidence.set_rates(id, port.usual().gbps);
        has_rate = has_rate || speed.gbps > 0;
      }
    }
    // Once an hour, and not all hosts in the same round.
    record.saved = record.saved == Instant() ? now - 55min : record.saved;
    if ((has_rate && !std::exchange(record.has_rate, true)) || now - record.saved > 1h) {
      changes[std::string(kKey) + name] = to_text(*speeds);
      record.saved = now - (static_cast<int>(random_number() % 600) * 1s);
    }
    record.speeds = std::move(speeds);
  }
}

std::shared_ptr<const HostSpeeds> SpeedLog::of(const std::string& host) const {
  const auto record = hosts_.find(host);
  return record == hosts_.end() ? nullptr : record->second.speeds;
}

void SpeedLog::forget(const std::string& host, StateFile::Changes& changes) {
  if (hosts_.erase(host) > 0) {
    changes[std::string(kKey) + host] = std::nullopt;
  }
}

}  // namespace ibmedic::collector
