#pragma once

#include "daemon/protocol/calls.hpp"

// How commands reach the daemons. All of these throw Error.
namespace ibmedic::cli {

Task<protocol::Message> ask_agent(const Config& config, protocol::Message request,
                                  Duration patience, protocol::OnProgress on_progress = nullptr);

// Through the local agent or, where none answers, with the key.
Task<protocol::Message> await_collectors(const Config& config, protocol::Message request,
                                         Duration patience);

// The same, in an event loop of their own.
protocol::Message ask_collectors(const Config& config, const protocol::Message& request,
                                 Duration patience);
Report fetch_report(const Config& config);
std::string fetch_document(const Config& config, const protocol::DocumentRequest& request,
                           Duration patience = 20s);
protocol::Done tell_collectors(const Config& config, const protocol::Message& request,
                               Duration patience = 20s);

// A duration as a user gives it, for a request.
std::uint32_t whole_seconds(const std::string& duration);

// Shows the agent that this user can read the key; empty for one who cannot.
std::string proof_of_key(const Config& config);

}  // namespace ibmedic::cli
