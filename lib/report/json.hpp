#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "lib/report/report.hpp"

namespace ibmedic {

// The report in its published shape, ending in a newline.
std::string render_json(const Report& report);

// A subject in the same shape, on one line with no newline.
std::string render_json(const Subject& subject);

// The reverse of the first. Throws Error.
Report parse_report(std::string_view json);

// The body of /v1/health.
std::string render_health_json(const Report& report);

// For documents and messages that hold findings.
void to_json(nlohmann::ordered_json& json, const Finding& finding);
void from_json(const nlohmann::ordered_json& json, Finding& finding);
void to_json(nlohmann::ordered_json& json, const LinkEnd& end);
void from_json(const nlohmann::ordered_json& json, LinkEnd& end);
void to_json(nlohmann::ordered_json& json, const Job& job);
void from_json(const nlohmann::ordered_json& json, Job& job);
void to_json(nlohmann::ordered_json& json, const Subject& subject);
void from_json(const nlohmann::ordered_json& json, Subject& subject);
void to_json(nlohmann::ordered_json& json, const Silence& silence);
void from_json(const nlohmann::ordered_json& json, Silence& silence);

}  // namespace ibmedic
