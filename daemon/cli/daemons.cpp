#include <malloc.h>

#include "daemon/agent/agent.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/collector/collector.hpp"
#include "daemon/common/supervision.hpp"
#include "lib/base/secret_file.hpp"
#include "lib/host/limits.hpp"

namespace ibmedic::cli {
namespace {

template <typename Daemon>
Task<> serve(Config config, const char* role) {
  const Executor executor = co_await asio::this_coro::executor;
  Interrupts interrupts(executor);
  // Never freed: at the end, a thread may still be stuck in a call that refers to it.
  static Daemon& daemon = *new Daemon(config, cluster_keys(config), executor);
  daemon.serve_operators();
  daemon.start();
  const bool reload =
      co_await supervise(config, role, interrupts, [] { return daemon.is_working(); });
  co_await daemon.stop();
  if (reload) {
    start_anew(config, role);
  }
}

}  // namespace

int run_agent(const Context& context) {
  if (!context.config.agent.cpus.empty()) {
    host::confine_to(context.config.agent.cpus);
  }
  prepare_daemon();
  run_loop(serve<agent::Agent>(context.config, "agent"));
  return kExitOk;
}

int run_collector(const Context& context) {
  require_private(context.config.sweep.m_key_file);
  // The analysis has large arrays for a moment, which glibc would soon learn to keep for good.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  prepare_daemon();
  run_loop(serve<collector::Collector>(context.config, "collector"));
  return kExitOk;
}

}  // namespace ibmedic::cli
