#pragma once

#include <string>

#include "daemon/cli/commands.hpp"
#include "lib/report/report.hpp"

// A report for a ticket, or for a technician. These throw Error where they cannot write.
namespace ibmedic::cli {

// `documents` is a web::bundle().
void write_page(const std::string& file, const std::string& documents);

// `format` is "csv" or "ticket".
std::string render_repairs(const std::string& format, const Report& report);

// As print_report where there is no format.
int print_report_as(const std::string& format, const Context& context, Report report);

void require_writable(const std::string& file);  // throws InputError

}  // namespace ibmedic::cli
