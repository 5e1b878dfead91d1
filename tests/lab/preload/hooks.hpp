// How the parts of the library reach libibverbs and each other.
#pragma once

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <cstdint>

namespace ibmedic::lab {

// libibverbs' own version of a function that this library replaces.
template <typename Function>
Function* original(const char* name, const char* version = "IBVERBS_1.1") {
  return reinterpret_cast<Function*>(dlvsym(RTLD_NEXT, name, version));
}

// Calls that verbs.h inlines go through the context's tables, which these rewrite.
void hook_addressing(verbs_context& context);
void hook_data_path(ibv_context& context);
void hook_timestamps(verbs_context& context);

// A QP number that no guest reaches; what is sent to it vanishes.
constexpr uint32_t kNoSuchQp = 0xfffff0;

// What the data path must know of a QP's transitions.
void set_limited_member(const ibv_qp& qp, bool limited);
bool is_limited_member(const ibv_qp& qp);
void forget_requests(const ibv_qp& qp);

// As ibv_poll_cq for one entry. Also gives when the request was posted, if it was a send.
int poll_one(ibv_cq* cq, ibv_wc& completion, uint64_t& nanoseconds);

}  // namespace ibmedic::lab
