#pragma once

#include <gtest/gtest.h>

#include "lib/host/sysfs.hpp"
#include "tests/unit/temp_dir.hpp"

namespace ibmedic::host {

namespace fs = std::filesystem;

inline constexpr const char* kRoot = "devices/pci0000:15/0000:15:01.0";

// A host with one adapter behind a PCIe switch, laid out as the kernel does it.
class Host : public testing::Test {
 protected:
  Host() {
    for (const std::string& function : {root, upstream, downstream, adapter}) {
      add_function(function, function == adapter ? "0x020700" : "0x060400");
    }
    add_device("mlx5_0", adapter);
  }

  void write(const std::string& file, const std::string& text) { sys.write(file, text + "\n"); }

  void link(const std::string& name, const std::string& target) {
    fs::create_directories((sys.path() / name).parent_path());
    fs::create_directories(sys.path() / target);
    fs::create_directory_symlink(sys.path() / target, sys.path() / name);
  }

  void add_function(const std::string& folder, const char* kind, const char* vendor = "0x15b3") {
    write(folder + "/class", kind);
    write(folder + "/vendor", vendor);
    for (const char* which : {"/current", "/max"}) {
      write(folder + which + "_link_speed", "32.0 GT/s PCIe");
      write(folder + which + "_link_width", "16");
    }
    link("bus/pci/devices/" + fs::path(folder).filename().string(), folder);
  }

  void add_device(const std::string& name, const std::string& function) {
    const std::string folder = function + "/infiniband/" + name;
    write(folder + "/board_id", "MT_0000000838");
    write(folder + "/ports/1/state", "4: ACTIVE");
    write(folder + "/ports/1/link_layer", "InfiniBand");
    write(folder + "/ports/1/rate", "400 Gb/sec (4X NDR)");
    link(folder + "/device", function);
    link("class/infiniband/" + name, folder);
  }

  // An AER capability, and then that of ACS.
  void set_acs(char control, std::size_t readable = 4096) {
    std::string config(4096, '\0');
    config.replace(0x100, 4, "\x01\x00\x01\x14", 4);
    config.replace(0x140, 6, "\x0d\x00\x01\x00\x1f\x00", 6);
    config[0x146] = control;
    sys.write(downstream + "/config", config.substr(0, readable));
  }

  PciSlot slot() const { return sysfs.facts("mlx5_0").slot; }
  PortInfo port() const { return sysfs.ports("mlx5_0").at(0); }

  TempDir sys;
  Sysfs sysfs{sys.path() / "class/infiniband"};
  std::string root = kRoot;
  std::string upstream = root + "/0000:16:00.0";
  std::string downstream = upstream + "/0000:17:00.0";
  std::string adapter = downstream + "/0000:18:00.0";
  std::string port_folder = "class/infiniband/mlx5_0/ports/1/";
};

}  // namespace ibmedic::host
