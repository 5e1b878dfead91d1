#include "lib/mad/physical_reader.hpp"

#include <algorithm>
#include <set>

#include "lib/fabric/port_numbers.hpp"
#include "lib/mad/registers.hpp"

namespace ibmedic::mad {
namespace {

using fabric::PortRef;

constexpr std::uint32_t kMellanox = 0x2C9;
constexpr int kReadingsPerModule = 12;
constexpr std::size_t kPortsAtOnce = 4096;
constexpr std::size_t kDevicesAtOnce = 256;

// The answers of one port.
class Answers {
 public:
  void add(Page page, const Reply& reply) { replies_[page] = &reply; }

  // Null unless it was asked for, and answered.
  [[nodiscard]] const Reply* find(Page page) const {
    const auto found = replies_.find(page);
    return found != replies_.end() && found->second->answered() ? found->second : nullptr;
  }

  // What was not read anew stays as it was.
  void update(fabric::PortReading& reading, std::vector<std::uint8_t>& bins,
              std::size_t lanes) const {
    if (const Reply* reply = find(Page::kHistogramBins)) {
      bins = decode_bins(*reply);
    }
    if (const Reply* reply = find(Page::kBitErrors)) {
      fabric::BitErrorTotals totals = decode_bit_errors(*reply);
      totals.raw_by_lane.resize(std::min(totals.raw_by_lane.size(), lanes));
      if (const Reply* histogram = find(Page::kHistogram)) {
        totals.histogram = decode_histogram(*histogram, bins);
      }
      reading.totals = std::make_shared<const fabric::BitErrorTotals>(std::move(totals));
    }
    if (const Reply* reply = find(Page::kOperation)) {
      reading.fec = decode_fec(*reply);
    }
    if (const Reply* reply = find(Page::kLastDown)) {
      reading.down = decode_last_down(*reply);
    }
    if (const Reply* reply = find(Page::kModule)) {
      const Reply* in_dbm = find(Page::kModuleInDbm);
      const auto module = decode_module(*reply, in_dbm == nullptr ? Reply() : *in_dbm, lanes);
      reading.module = module ? std::make_shared<const fabric::Module>(*module) : nullptr;
    }
  }

 private:
  std::map<Page, const Reply*> replies_;
};

}  // namespace

std::vector<PhysicalReader::Turn> PhysicalReader::find_turns(const fabric::Topology& topology,
                                                             const fabric::Counters& counters,
                                                             Duration oldest, Instant now) {
  std::map<fabric::Guid, Turn> turns;
  for (fabric::NodeId id = 0; id < topology.nodes.size(); ++id) {
    const fabric::Node& node = topology.nodes[id];
    for (const fabric::PortNumber number : fabric::port_numbers(node, 1)) {
      const PortRef ref{id, number};
      const fabric::Port& port = topology.port(ref);
      const auto counted = counters.find(key_of(topology, ref));
      Visit visit{.key = key_of(topology, ref), .up = counted != counters.end()};
      const bool is_down = node.is_switch() && port.link == fabric::kNoLink && !port.silent;
      if (node.vendor_id != kMellanox || (!visit.up && !is_down)) {
        continue;
      }
      Turn& turn = turns[visit.key.guid];
      if (visit.up) {
        turn.guid = visit.key.guid;
        turn.lid = node.ports[node.is_switch() ? 0 : number].lid;
        visit.lanes = topology.links[port.link].active.lanes;
        visit.downs = counted->second[fabric::Counter::kLinkDowned];
      }
      const auto& known = devices_[visit.key.guid].ports;
      const auto last = known.find(number);
      visit.changed =
          last == known.end() || last->second.up != visit.up || last->second.downs != visit.downs;
      turn.changed = turn.changed || visit.changed;
      turn.ports.push_back(visit);
    }
  }
  std::vector<Turn> wanted;
  for (auto& [guid, turn] : turns) {
    const Device& device = devices_[guid];
    // It takes two readings to tell a rate, so the second does not wait.
    turn.due = device.readings < 2 || now - device.read_at >= std::min(settings_.interval, oldest);
    if (turn.lid != 0 &&
        (device.has_registers ? turn.due || turn.changed : now >= device.identify_at)) {
      wanted.push_back(std::move(turn));
    }
  }
  std::ranges::sort(wanted, {}, [&](const Turn& turn) {
    const Device& device = devices_[turn.guid];
    return std::tuple(!turn.changed || !device.has_registers, device.read_at, turn.guid);
  });
  return wanted;
}

Request PhysicalReader::request(const Turn& turn, Attribute attribute) const {
  const auto key = settings_.keys.find(turn.guid);
  return {.route = Route::kVendor,
          .lid = turn.lid,
          .attribute = attribute,
          .vendor_key = key == settings_.keys.end() ? 0 : key->second};
}

// A device that has restarted may have other firmware.
void PhysicalReader::identify(Client& client, std::span<const Turn> turns,
                              fabric::PhysicalLayer& layer, Instant now) {
  std::vector<const Turn*> asked;
  std::vector<Request> requests;
  for (const Turn& turn : turns) {
    if (now >= devices_[turn.guid].identify_at || turn.changed) {
      asked.push_back(&turn);
      requests.push_back(request(turn, Attribute::kGeneralInfo));
    }
  }
  const std::vector<Reply> replies = client.ask(requests);
  for (std::size_t index = 0; index < replies.size(); ++index) {
    Device& device = devices_[asked[index]->guid];
    const bool lapsed = device.has_registers && !replies[index].answered();
    device.identify_at = now + (lapsed ? settings_.interval : 24h);
    device.has_registers = false;
    if (replies[index].answered()) {
      const GeneralInfo info = decode_general_info(replies[index]);
      device.has_registers = info.has_registers;
      layer.firmware[asked[index]->guid] = info.firmware;
    }
  }
}

std::vector<Page> PhysicalReader::pages_for(const Turn& turn, const Visit& visit) const {
  const Device& device = devices_.at(turn.guid);
  std::vector<Page> pages;
  if (visit.changed && (!visit.up || visit.downs > 0 || device.readings > 0)) {
    pages.push_back(Page::kLastDown);
  }
  if (visit.up && (visit.changed || (turn.due && device.readings % kReadingsPerModule == 0))) {
    pages.insert(pages.end(), {Page::kOperation, Page::kHistogramBins, Page::kModule});
  }
  if (visit.up && (visit.changed || turn.due)) {
    pages.insert(pages.end(), {Page::kBitErrors, Page::kHistogram});
  }
  return pages;
}

void PhysicalReader::read_ports(Client& client, std::span<const Turn> turns,
                                fabric::PhysicalLayer& layer, Instant now) {
  std::vector<Request> requests;
  for (const Turn& turn : turns) {
    for (const Visit& visit :
         devices_[turn.guid].has_registers ? turn.ports : std::vector<Visit>()) {
      for (const Page page : pages_for(turn, visit)) {
        Request& one = requests.emplace_back(request(turn, Attribute::kRegister));
        one.index = visit.key.port;
        one.page = page;
      }
    }
  }
  const std::vector<Reply> replies = client.ask(requests);
  std::map<std::pair<fabric::Lid, std::uint32_t>, Answers> answers;
  std::set<fabric::Lid> silent;
  std::vector<Request> again;
  for (std::size_t index = 0; index < replies.size(); ++index) {
    const Request& asked = requests[index];
    answers[{asked.lid, asked.index}].add(asked.page, replies[index]);
    if (replies[index].outcome == Outcome::kSilent) {
      silent.insert(asked.lid);
    } else if (asked.page == Page::kModule && replies[index].answered() &&
               has_power(replies[index])) {
      again.emplace_back(asked).page = Page::kModuleInDbm;
    }
  }
  const std::vector<Reply> in_dbm = client.ask(again);
  for (std::size_t index = 0; index < again.size(); ++index) {
    answers[{again[index].lid, again[index].index}].add(Page::kModuleInDbm, in_dbm[index]);
  }

  for (const Turn& turn : turns) {
    Device& device = devices_[turn.guid];
    for (const Visit& visit : turn.ports) {
      const fabric::ReadingPtr last = layer.find(visit.key);
      const auto own = answers.find({turn.lid, visit.key.port});
      // What was read before a down may be of another cable, and its reason is of another down.
      if (visit.changed) {
        layer.ports.erase(visit.key);
      }
      if (own != answers.end()) {
        auto reading = std::make_shared<fabric::PortReading>(
            last && !visit.changed ? *last : fabric::PortReading());
        Port& port = device.ports[visit.key.port];
        port.up = visit.up;
        port.downs = visit.downs;
        own->second.update(*reading, port.bins, visit.lanes);
        layer.ports[visit.key] = std::move(reading);
      }
    }
    if (silent.contains(turn.lid)) {
      device = {.identify_at = now + settings_.interval};
    } else if (turn.due && device.has_registers) {
      ++device.readings;
      device.read_at = now;
    }
  }
}

void PhysicalReader::take_turns(Client& client, std::span<const Turn> turns,
                                fabric::PhysicalLayer& layer, Instant now, Duration most_time) {
  const Instant began = Clock::now();
  for (std::span rest = turns; !rest.empty() && Clock::now() - began < most_time;) {
    std::size_t count = 0;
    for (std::size_t ports = 0;
         count < std::min(rest.size(), kDevicesAtOnce) && ports < kPortsAtOnce; ++count) {
      ports += rest[count].ports.size();
    }
    identify(client, rest.first(count), layer, now);
    read_ports(client, rest.first(count), layer, now);
    rest = rest.subspan(count);
  }
}

std::shared_ptr<const fabric::PhysicalLayer> PhysicalReader::read(Client& client,
                                                                  const fabric::Fabric& swept,
                                                                  Duration oldest, Instant now) {
  std::vector<Turn> turns = settings_.enabled
                                ? find_turns(swept.topology, swept.counters, oldest, now)
                                : std::vector<Turn>();
  // A query that a device does not know goes on to its software, which in ibsim ends a subnet
  // manager. So a manager's device is asked only on a fabric where another has answered.
  const auto is_untried_manager = [&](const Turn& turn) {
    return !devices_[turn.guid].has_registers &&
           std::ranges::count(swept.managers, turn.guid, &fabric::SubnetManager::guid) > 0;
  };
  std::vector<Turn> managers;
  std::ranges::copy_if(turns, std::back_inserter(managers), is_untried_manager);
  std::erase_if(turns, is_untried_manager);
  if (turns.empty() && (managers.empty() || layer_->firmware.empty())) {
    return layer_;
  }
  auto layer = std::make_shared<fabric::PhysicalLayer>(*layer_);
  const Duration most_time = oldest == 0s ? Duration::max() : settings_.most_time;
  take_turns(client, turns, *layer, now, most_time);
  if (!layer->firmware.empty()) {
    take_turns(client, managers, *layer, now, most_time);
  }
  return layer_ = std::move(layer);
}

}  // namespace ibmedic::mad
