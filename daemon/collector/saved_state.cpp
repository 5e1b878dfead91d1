#include "daemon/collector/saved_state.hpp"

#include <spdlog/spdlog.h>

#include "daemon/protocol/calls.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::collector {
namespace {

constexpr std::string_view kHost = "host/";
constexpr std::string_view kJoin = "join/";
constexpr const char* kControls = "desk";
constexpr std::string_view kFabric = "fabric";  // and, where it has a name, a slash and that

std::string key_of_fabric(const std::string& name) {
  return std::string(kFabric) + (name.empty() ? "" : "/" + name);
}

}  // namespace

bool SavedState::load() {
  std::optional<StateFile::Values> values = loaded_ ? std::nullopt : file_.load();
  if (!values) {
    return loaded_;
  }
  loaded_ = true;
  for (auto& [key, value] : *values) {
    try {
      if (key.starts_with(kFabric)) {
        fabrics_[key.substr(std::min(key.size(), kFabric.size() + 1))] =
            std::make_shared<const std::string>(std::move(value));
      } else if (key == kControls) {
        controls_ = protocol::expect<protocol::ControlState>(protocol::decode(value));
      } else if (key.starts_with(kJoin)) {
        joins_[key.substr(kJoin.size())] = value;
      } else if (key.starts_with(kHost)) {
        if (auto host = protocol::expect<diagnosis::SavedHost>(protocol::decode(value));
            host.status) {
          hosts_[key.substr(kHost.size())] = std::move(host);
        }
      }
    } catch (const Error& error) {
      spdlog::warn("the saved {} is of no use: {}", printable(key), error.what());
    }
  }
  return true;
}

bool SavedState::save(const diagnosis::Evidence::Hosts& hosts, const diagnosis::Reach::Joins& joins,
                      const protocol::ControlState& controls, const SavedFabrics& fabrics) {
  if (!loaded_) {
    return false;
  }
  if (std::exchange(files_set_aside_, file_.set_aside().size()) != file_.set_aside().size()) {
    hosts_.clear();
    joins_.clear();
    controls_ = {};
    for (const auto& [name, links] : fabrics_) {
      unwritten_[key_of_fabric(name)] = *links;
    }
  }
  std::erase_if(hosts_, [&](const auto& saved) {
    const bool forgotten = !hosts.contains(saved.first);
    if (forgotten) {
      unwritten_[std::string(kHost) + saved.first] = std::nullopt;
    }
    return forgotten;
  });
  for (const auto& [name, record] : hosts) {
    const diagnosis::SavedHost& current = record;
    if (diagnosis::SavedHost& saved = hosts_[name]; saved != current) {
      saved = current;
      unwritten_[std::string(kHost) + name] = protocol::encode(saved);
    }
  }
  for (const auto& [key, group] : joins) {
    if (std::string& saved = joins_[key]; saved != group) {
      unwritten_[std::string(kJoin) + key] = saved = group;
    }
  }
  if (controls != controls_) {
    controls_ = controls;
    unwritten_[kControls] = protocol::encode(controls);
  }
  for (const auto& [name, links] : fabrics) {
    if (std::exchange(fabrics_[name], links) != links) {
      unwritten_[key_of_fabric(name)] = *links;
    }
  }
  if (!unwritten_.empty() && file_.save(unwritten_)) {
    unwritten_.clear();
  }
  return !unwritten_.contains(kControls);
}

}  // namespace ibmedic::collector
