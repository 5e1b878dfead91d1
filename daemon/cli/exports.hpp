#pragma once

#include <string>

#include "daemon/cli/commands.hpp"
#include "lib/report/report.hpp"

// A report for a ticket, or for a technician. These throw Error where they cannot write.
namespace ibmedic::cli {

// `documents` is a web::bundle().
void write_page(const std::string& file, const std::string& documents);

// As print_report, unless `format` is "csv".
int print_report_as(const std::string& format, const Context& context, Report report);

void require_writable(const std::string& file);  // throws InputError

}  // namespace ibmedic::cli
