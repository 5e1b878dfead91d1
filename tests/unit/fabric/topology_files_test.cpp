#include <set>

#include "lib/fabric/load.hpp"
#include "lib/fabric/subjects.hpp"
#include "tests/unit/fabric/saved_forms.hpp"
#include "tests/unit/temp_dir.hpp"

namespace ibmedic::fabric {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kRecords =
    "#\n# Topology file: generated on Sat Mar  1 10:00:00 2025\n#\n\n"
    "vendid=0x2c9\ndevid=0xd2f0\nswitchguid=0xa100(a100)\n"
    "Switch\t40 \"S-000000000000a100\"\t\t# \"MF0;leaf1:MQM8700/U1\" enhanced port 0 lid 3 lmc 0\n"
    "[1]\t\"H-000000000000b100\"[1](b101) \t\t# \"node01 mlx5_0\" lid 1 4xHDR\n"
    "[19]\t\"S-000000000000a200\"[7]\t\t# \"spine1\" lid 4 2xNDR\n\n"
    "vendid=0x2c9\ndevid=0xd2f0\nswitchguid=0xa200(a200)\n"
    "Switch\t40 \"S-000000000000a200\"\t\t# \"spine1\" base port 0 lid 4 lmc 0\n"
    "[7]\t\"S-000000000000a100\"[19]\t\t# \"MF0;leaf1:MQM8700/U1\" lid 3 2xNDR\n\n"
    "vendid=0x2c9\ndevid=0x101b\ncaguid=0xb100\n"
    "Ca\t1 \"H-000000000000b100\"\t\t# \"node01 mlx5_0\"\n"
    "[1](b101) \t\"S-000000000000a100\"[1]\t\t# lid 1 lmc 0 \"MF0;leaf1:MQM8700/U1\" lid 3 4xHDR\n";

constexpr const char* kPortList =
    "SW     3  1 0x000000000000a100 4x HDR - CA     1  1 0x000000000000b101 ( 'leaf1' - "
    "'node01 mlx5_0' )\n"
    "SW     3  2 0x000000000000a100 4x ???                                    'leaf1'\n"
    "SW     3 19 0x000000000000a100 2x NDR - SW     4  7 0x000000000000a200 ( 'leaf1' - 'spine1' "
    ")\n"
    "SW     4  7 0x000000000000a200 2x NDR - SW     3 19 0x000000000000a100 ( 'spine1' - 'leaf1' "
    ")\n"
    "CA     1  1 0x000000000000b101 4x HDR - SW     3  1 0x000000000000a100 ( 'node01 mlx5_0' - "
    "'leaf1' )\n";

constexpr const char* kTree =
    "# Two racks\n"
    "SwitchName=leaf1\tNodes=node[01-02]\n"
    "SwitchName=leaf2\tNodes=node03,gpu1 LinkSpeed=100\n"
    "SwitchName=spine\tSwitches=leaf[1-2]\n";

class TopologyFiles : public testing::Test {
 protected:
  Topology load(const std::string& text, const std::string& names = "") {
    return load_fabric({.topology = folder_.write("file", text),
                        .node_name_map = names.empty() ? "" : folder_.write("names", names)})
        .topology;
  }
  std::string refused(const std::string& text, const std::string& names = "") {
    return refusal([&] { load(text, names); });
  }
  std::set<std::string> cables(const std::string& text, const std::string& names = "") {
    const Topology topology = load(text, names);
    std::set<std::string> lines;
    for (LinkId id = 0; id < topology.links.size(); ++id) {
      const Rate rate = topology.links[id].active;
      lines.insert(describe(link_subject(topology, id)) +
                   (rate.known() ? " " + to_string(rate) : ""));
    }
    return lines;
  }

  TempDir folder_;
};

TEST_F(TopologyFiles, PlainAndPortListGiveCablesAndAddresses) {
  for (const char* text : {kRecords, kPortList}) {
    EXPECT_THAT(cables(text), ElementsAre("link leaf1 port 19 - spine1 port 7 2xNDR",
                                          "link node01 mlx5_0 port 1 - leaf1 port 1 4xHDR"));
    const Topology topology = load(text);
    const PortRef host = topology.host_ports().at(0);
    EXPECT_EQ(topology.guid_of(host), 0xb101);
    EXPECT_EQ(topology.port(host).lid, 1);
    EXPECT_EQ(topology.guid_of(topology.peer(host)), 0xa100);
    EXPECT_EQ(topology.nodes[topology.peer(host).node].ports[0].lid, 3);
  }
}

TEST_F(TopologyFiles, GroupingAddsNothing) {
  std::string grouped = replaced(kRecords, "[19]", "[19][ext 4]");
  grouped = replaced(grouped, "(a100)\n", "(a100)\t# ISR9288 Line 1 Chip 1\n");
  grouped = replaced(grouped, "#\n\nvendid", "#\n\nChassis 1 (guid 0xa0)\n\n# Line Nodes\nvendid");
  grouped = replaced(grouped, "vendid=0x2c9\ndevid=0x101b",
                     "Non-Chassis Nodes\n\nvendid=0x2c9\ndevid=0x101b");
  EXPECT_EQ(load(grouped), load(kRecords));
}

TEST_F(TopologyFiles, AFileAsPeopleSaveItGivesTheCleanResult) {
  for (const char* clean : {kRecords, kPortList, kTree}) {
    for (const auto& [form, text] : saved_forms(clean)) {
      ASSERT_EQ(refused(text), "accepted") << form << ":\n" << text;
      EXPECT_EQ(load(text), load(clean)) << form;
    }
  }
  EXPECT_EQ(load(replaced(kRecords, "\t", "")), load(kRecords));
  EXPECT_EQ(load(replaced(kPortList, ")\n", ")  <- a note\n")), load(kPortList));
}

TEST_F(TopologyFiles, ACutAnywhereIsRefusedOrLosesNothing) {
  const std::string records = kRecords;
  for (std::size_t size = 0; size + 1 < records.size(); ++size) {
    EXPECT_THAT(refused(records.substr(0, size)), StartsWith("file:")) << size;
  }
  const std::string list = kPortList;
  for (std::size_t size = 0; size + 1 < list.size(); ++size) {
    EXPECT_THAT(refused(list.substr(0, size)), StartsWith("file:")) << size;
  }
}

TEST_F(TopologyFiles, AWrongFileIsRefusedWithLineAndCause) {
  const std::string records = kRecords;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "file: is empty"},
      {"hello\n", "file: has no node or switch"},
      {std::string("\xFF\xFE#\0\n\0", 6), "file: is not plain text"},
      {std::string(2 << 20, 'x'), "file:1: the line is longer than 1 MiB"},
      {"Unicast lids [0x0-0x4] of switch Lid 3\n", "file:1: this is a forwarding table"},
      {records.substr(0, records.find("Ca\t")), "file:9: leaf1 port 1 leads to H-000000000000b100"},
      {records + records, "file:31: repeats the cable of line 9"},
      {replaced(records, "[19]\t\"", "[41]\t\""), "file:10: leaf1 has 40 ports, so it has no port"},
      {replaced(records, "lid 4 lmc 0", "lid 4 lmc 8"), "file:15: expected a LID up to 65535"},
      {replaced(kPortList, "- 'spine1'", "-\n'spine1'"), "file:3: expected a port as"},
      {replaced(kTree, "leaf[1-2]", "leaf[1-3]"), "file:4: no line has SwitchName=leaf3"},
      {replaced(kTree, "leaf2\t", "leaf1\t"), "file:3: switch leaf1 is already on line 2"},
      {replaced(kTree, "node03,", "node03, "), "file:3: the value in \"Nodes=node03,\" is missing"},
      {replaced(kTree, "[01-02]", "[01-02"), "file:2: "},
      {replaced(kTree, "\tSwitches", "\nSwitches"), "file:5: the line has no SwitchName"},
      {replaced(kTree, "\tSwitches", " Nodes=a Switches"), "file:4: switch spine needs either"},
      {replaced(kTree, "LinkSpeed", "Speed"), "file:3: unknown parameter in \"Speed=100\""},
      {"BlockName=b1 Nodes=n[1-4]\n", "file:1: this is a block topology"},
      {"SwitchName=s Nodes=n[1-30001]\n", "file:1: a switch can have at most 30000 children"},
      {"Include file\n", "file:1: the Include lines form a loop"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(refused(text), StartsWith(message));
  }
  EXPECT_THAT(refusal([&] { load_fabric({.topology = folder_.path() / "absent"}); }),
              "absent: cannot be read: No such file or directory");
}

TEST_F(TopologyFiles, SlurmsTreeGivesSwitchesAndHosts) {
  EXPECT_FALSE(load(kTree).cabled);
  EXPECT_THAT(cables(kTree),
              ElementsAre("link gpu1 - leaf2", "link leaf1 - spine", "link leaf2 - spine",
                          "link node01 - leaf1", "link node02 - leaf1", "link node03 - leaf2"));
}

TEST_F(TopologyFiles, SlurmsOtherSpellingsGiveTheSameTree) {
  folder_.write("racks.conf", "SwitchName=leaf1 Nodes=node[01-02]\n");
  for (const char* text : {
           "Include racks.conf\nswitchname=leaf2 \\\n  NODES=node03,\\\ngpu1 # new\n"
           "Switches=\"leaf1,leaf2\" SwitchName = spine\n",
           // scontrol show topology
           "SwitchName=leaf1 Level=0 LinkSpeed=1 Nodes=node[01-02] Switches=(null)\n"
           "SwitchName=leaf2 Level=0 LinkSpeed=1 Nodes=gpu1,node03\n"
           "SwitchName=spine Level=1 LinkSpeed=1 Nodes=gpu1,node[01-03] Switches=leaf[1-2]\n",
       }) {
    EXPECT_EQ(cables(text), cables(kTree));
  }
}

TEST_F(TopologyFiles, ANodeNameMapRenamesByNodeOrPortGuid) {
  const std::string names =
      "# Rack 4\n0x000000000000a100 \"rack4 top\"\n0xa200\t\"core\"  # moved\n0xb101 \"gpu7 "
      "ib0\"\n";
  const auto renamed = ElementsAre("link core port 7 - rack4 top port 19 2xNDR",
                                   "link gpu7 ib0 port 1 - rack4 top port 1 4xHDR");
  EXPECT_THAT(cables(kRecords, names), renamed);
  for (const auto& [form, text] : saved_forms(names)) {
    EXPECT_THAT(cables(kPortList, text), renamed) << form;
  }
  EXPECT_THAT(refused(kRecords, "\n0xa100 \"rack4"), StartsWith("names:2: expected a GUID"));
  EXPECT_THAT(refused(kRecords, kTree), StartsWith("names: is no node-name-map"));
}

TEST_F(TopologyFiles, FreeTextInTheMapLeavesAnAdapterItsHost) {
  const Topology topology = load(kRecords, "0xb100 \"storage controller A\"\n");
  EXPECT_EQ(topology.nodes.back().name, "storage controller A");
  EXPECT_EQ(topology.nodes.back().host, "node01");
}

TEST_F(TopologyFiles, ADescriptionGivesAHostOnlyWhereItNamesOne) {
  const std::map<std::string, std::string> hosts{
      {"node01.example.org HCA-1", "node01"},
      {"node01", "node01"},
      {"10.0.0.7 mlx5_0", "10.0.0.7"},
      {"localhost.localdomain HCA-1", ""},
      {"MT4123 ConnectX6   Mellanox Technologies", ""},
      {" mlx5_0", ""},
      {"", ""},
  };
  for (const auto& [description, host] : hosts) {
    EXPECT_EQ(load(replaced(kRecords, "node01 mlx5_0", description)).nodes.back().host, host);
  }
}

TEST_F(TopologyFiles, SwitchesOfOneNameAreToldApartAndNamesCannotSteerATerminal) {
  const Topology twins = load(replaced(kRecords, "spine1", "leaf1"));
  EXPECT_EQ(twins.nodes[0].name, "leaf1 0x000000000000a100");
  EXPECT_EQ(twins.nodes[1].name, "leaf1 0x000000000000a200");
  EXPECT_THAT(load(replaced(kRecords, "spine1", "a\x1b]0;b\a")).nodes[1].name,
              testing::Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace ibmedic::fabric
