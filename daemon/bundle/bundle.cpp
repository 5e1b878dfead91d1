#include "daemon/bundle/bundle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <sstream>

#include "daemon/bundle/archive.hpp"
#include "daemon/query/answer.hpp"
#include "lib/base/json_output.hpp"
#include "lib/fabric/snapshot.hpp"
#include "lib/report/json.hpp"
#include "version.hpp"

namespace ibmedic::bundle {
namespace {

constexpr const char* kFolder = "ibmedic-bundle/";
constexpr const char* kReport = "report.json";
constexpr const char* kEvidence = "evidence.msgpack";

std::string versions_of(const collector::RoundResult& result) {
  nlohmann::ordered_json hosts = nlohmann::ordered_json::object();
  for (const auto& [name, view] : result.hosts) {
    nlohmann::ordered_json host = {{"ibmedic", view.status->version}};
    for (const PortStatus& port : view.status->ports) {
      host["ports"][port.info.key()] = port.info.traits.get();
    }
    // The object's own insertion looks at all its keys.
    hosts.get_ref<nlohmann::ordered_json::object_t&>().emplace_back(name, std::move(host));
  }
  return json_text(nlohmann::ordered_json{{"ibmedic", kVersion}, {"hosts", std::move(hosts)}}, 1);
}

void add_snapshots(const FabricView& view, Files& files) {
  // Their text takes a dozen bytes for each. The evidence has them in any case.
  constexpr std::size_t kMostRoutes = 20'000'000;
  std::size_t routes = 0;
  for (std::size_t index = 0; index < view.readings.size(); ++index) {
    const FabricView::Readings& readings = view.readings[index];
    if (!readings.latest || !readings.latest->topology.cabled ||
        readings.latest->topology.nodes.empty()) {
      continue;
    }
    std::string name =
        readings.fabric.empty() ? "" : fmt::format("-{}-{}", index + 1, readings.fabric);
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
    for (const std::vector<std::uint8_t>& table : readings.latest->routes.tables) {
      routes += table.size();
    }
    for (const fabric::SnapshotFile& file : fabric::snapshot_files(*readings.latest)) {
      if (std::string_view(file.name) != "routes.txt" || routes <= kMostRoutes) {
        std::ostringstream text;
        file.write(text);
        files[fmt::format("{}snapshot{}/{}", kFolder, name, file.name)] = std::move(text).str();
      }
    }
  }
}

}  // namespace

std::string write_evidence(const recording::Recording& recording) {
  std::string bytes;
  const auto add = [&](const protocol::Message& message) {
    const std::string body = protocol::encode(message, recording.head.end);
    for (const unsigned shift : {24U, 16U, 8U, 0U}) {
      bytes += static_cast<char>(body.size() >> shift);
    }
    bytes += body;
  };
  add(recording.head);
  for (const auto& model : recording.models) {
    add(recording::to_stored(*model));
  }
  std::ranges::for_each(recording.steps, add);
  std::ranges::for_each(recording.hosts, add);
  return bytes;
}

recording::Recording read_evidence(std::string_view bytes) {
  constexpr int kMostValues = 8'000'000;
  constexpr std::size_t kMostModels = 1000;
  // Later than any age that a message can state.
  constexpr Instant kEnd = Instant() + 24h * 4000;
  const auto next = [&] {
    std::size_t size = 0;
    for (const unsigned char byte : bytes.substr(0, 4)) {
      size = (size << 8U) | byte;
    }
    if (bytes.size() < 4 + size) {
      throw Error("its evidence is cut short");
    }
    return protocol::decode(std::exchange(bytes, bytes.substr(4 + size)).substr(4, size), kEnd,
                            kMostValues);
  };
  protocol::Message first = next();
  auto* head = std::get_if<recording::Head>(&first);
  if (head == nullptr || head->version != recording::Head().version) {
    throw Error("its evidence is damaged, or of a newer ibmedic");
  }
  recording::Recording recording{std::move(*head)};
  while (!bytes.empty()) {
    protocol::Message message = next();
    if (auto* host = std::get_if<recording::Host>(&message)) {
      recording.hosts.push_back(std::move(*host));
    } else if (auto* step = std::get_if<recording::Step>(&message)) {
      recording.steps.push_back(std::move(*step));
    } else if (auto* model = std::get_if<recording::Model>(&message);
               model != nullptr && recording.models.size() < kMostModels) {
      recording.models.push_back(recording::from_stored(std::move(*model)));
    } else {
      throw Error("its evidence is damaged");
    }
  }
  return recording;
}

std::string make(const Contents& contents, const collector::HistoryReader& history) {
  const collector::RoundResult& result = *contents.result;
  const std::string folder = kFolder;
  Files files;
  files[folder + kReport] = result.report_json;
  files[folder + "versions.json"] = versions_of(result);
  files[folder + "settings.toml"] = contents.settings;
  files[folder + kEvidence] = write_evidence(contents.recording);
  try {
    files[folder + "history.json"] =
        query::answer({.seconds = 90 * 24 * 3600, .limit = query::kMostEvents}, result, history);
  } catch (const Error& error) {
    files[folder + "history.json"] = json_text(nlohmann::json{{"error", error.what()}});
  }
  add_snapshots(*result.fabric, files);
  try {
    return pack(files);
  } catch (const Error& error) {
    throw Error(fmt::format("the bundle {}", error.what()));
  }
}

Opened open(std::string_view packed) {
  const Files files = unpack(packed, {kReport, kEvidence});
  if (files.size() < 2) {
    throw Error(fmt::format("is not from `ibmedic bundle`: it lacks {} or {}", kReport, kEvidence));
  }
  return {parse_report(files.at(kReport)), read_evidence(files.at(kEvidence))};
}

}  // namespace ibmedic::bundle
