#include <gtest/gtest.h>

#include "tests/unit/joblog/failures.hpp"

namespace ibmedic::joblog {
namespace {

std::string off(int host) {
  return nccl_info(host, "NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'");
}
std::string far(int host) {
  return nccl_info(host, "GPU Direct RDMA Disabled for GPU 3b000 / HCA 1 (distance 7 > 4)");
}
std::string used(int host) {
  return nccl_info(host, "Channel 00/0 : 1[1] -> 8[0] [send] via NET/IB/0/GDRDMA");
}

TEST(GpuDirect, IsOffOnlyWhereNoLineShowsItInUse) {
  EXPECT_EQ(nccl_verdict(off(1) + far(1) + used(1) + far(2) + used(2)), "");
  EXPECT_EQ(nccl_verdict(used(1) + off(2) + far(2)), "warning gpu_direct_off: n2");
}

TEST(GpuDirect, AGpuIsFarOnlyBesideHostsWhereItIsNot) {
  EXPECT_EQ(nccl_verdict(far(1) + far(2)), "");
  EXPECT_EQ(nccl_verdict(used(1) + far(2)), "warning gpu_far: n2");
}

TEST(GpuDirect, UcxStopsWithoutIt) {
  EXPECT_EQ(verdict_of({"[1700000000.000001] [n4:81 :0]  ib_md.c:1301 UCX  ERROR mlx5_0: Couldn't "
                        "enable GPUDirect RDMA. Please make sure nv_peer_mem or amdgpu plugin "
                        "installed correctly, or dmabuf is supported.\n"}),
            "critical gpu_direct_off: n4 or the job");
}

}  // namespace
}  // namespace ibmedic::joblog
