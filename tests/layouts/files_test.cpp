// The syntax of layout files, what derives from them, and their faults.
#include <cstdlib>

#include <boost/test/unit_test.hpp>

#include "config/files.hpp"
#include "tests/layouts/reading.hpp"

using namespace muster;
using namespace muster::layouts;
using namespace muster::test;

namespace {

std::string value_in(const layout& whole, std::string_view entity, std::string_view key_name) {
  const auto key = whole.keys().require(key_name).value();
  return exact_text(whole.keys()[key].type,
                    whole.get({whole.shape().names.find(entity).value(), key}));
}

constexpr std::array number_keys{"long", "uint16", "uint32", "float", "double", "ldouble"};

/// One mode's values in the layout `unit`, for each type of number.
std::string across(const layout& unit, std::string_view entity, std::string_view mode) {
  std::vector<std::string> figures;
  figures.reserve(number_keys.size());
  for (const auto* type : number_keys)
    figures.push_back(value_in(unit, entity, fmt::format("{}_{}", mode, type)));
  return join(figures, " ");
}

std::string parsed(key_type type, std::string_view text) {
  const auto content = parse_scalar(type, text);
  return content ? exact_text(type, *content) : content.error().message;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(files_test)

BOOST_AUTO_TEST_CASE(values_are_shared_paired_cycled_and_split) {
  BOOST_TEST(lines_of(layout_in(R"(Key=w Type=uint16
key = side type = STRING   # blanks, case and a comment
Key=tags Type=custom
Entity=n[1-4] Type=Leaf w=[7-10] \
   side=a,b,c
Entity=r[1-2] Type=Mid Enclosed=n[2,1,3-4] side=p[1-4] w=5
Entity=top Type=Top Enclosed=r1
Entity=top Enclosed=r[1-2] side="a, \"b\" #1" tags={"a b": [1, "]#"]}
Root=top)")) == R"(Entity=top Type=Top side="a, \"b\" #1" tags={"a b":[1,"]#"]} Enclosed=r[1-2]
Entity=r1 Type=Mid w=5 side="p[1-2]" Enclosed=n2,n1
Entity=n2 Type=Leaf w=8 side=b
Entity=n1 Type=Leaf w=7 side=a
Entity=r2 Type=Mid w=5 side="p[3-4]" Enclosed=n[3-4]
Entity=n3 Type=Leaf w=9 side=c
Entity=n4 Type=Leaf w=10 side=a
)");
}

BOOST_AUTO_TEST_CASE(numbers_follow_the_rules_of_c_and_slurm) {
  using enum key_type;
  BOOST_TEST(parsed(uint32, "0x1f") == "31");
  BOOST_TEST(parsed(uint32, "010") == "8");
  BOOST_TEST(parsed(uint32, "2k") == "2048");
  BOOST_TEST(parsed(uint16, "Unlimited") == "65535");
  BOOST_TEST(parsed(int64, "INFINITE") == "4294967295");
  BOOST_TEST(parsed(int64, "-9223372036854775808") == "-9223372036854775808");
  BOOST_TEST(parsed(boolean, "UP") == "true");
  BOOST_TEST(parsed(single, "0.1") == "0.1");
  BOOST_TEST(parsed(extended, "1.0000000000000000001") == "1.0000000000000000001");
  BOOST_TEST(parsed(uint32, "08").contains("octal"));
  BOOST_TEST(parsed(real, "nan").contains("not a number"));
  for (const auto& [type, text] : {std::pair{uint16, "65536"},
                                   {uint32, "-1"},
                                   {int64, "9223372036854775808"},
                                   {single, "1e39"}})
    BOOST_TEST(parsed(type, text).contains("overflows"));
}

BOOST_AUTO_TEST_CASE(all_ten_modes_derive_their_values) {
  std::string text = "Root=top\nKey=in Type=long\n";
  std::vector<std::string> wanted{"12", "3", "-2", "9", "4", "10", "10", "10", "10", "2"};
  for (const auto mode : names_of(inheritance{}))
    text += fmt::format("Key={0} Type=long Inherit={0} Ref=in On=T\n", mode);
  const auto whole = layout_in(text +
                               "Entity=top Type=T in=10 Enclosed=n[1-4]\n"
                               "Entity=n[1-4] Type=T\nEntity=n[1-3] in=5,-2,9\n")
                         .value();
  for (std::size_t index = 0; index < wanted.size(); ++index)
    BOOST_TEST(value_in(whole, index < 5 ? "top" : "n4", names_of(inheritance{})[index]) ==
               wanted[index]);
}

BOOST_AUTO_TEST_CASE(a_share_of_a_total_is_not_an_update_behind) {
  const auto whole = layout_in(R"(Root=top
Key=share Type=double Inherit=PARENTS_FSHARE Ref=sum
Key=sum Type=double Inherit=CHILDREN_SUM
Entity=top Type=T sum=0 Enclosed=a,b
Entity=a,b Type=T sum=1,2 share=0)");
  BOOST_TEST(value_in(whole.value(), "a", "share") == "1.5");
}

BOOST_AUTO_TEST_CASE(each_fault_has_its_line_and_cause) {
  const std::string start =
      "Root=top\nEntity=top Type=Center Enclosed=r[1-2]\nEntity=r[1-2] Type=Rack\n";
  const std::pair<std::string, std::string> cases[] = {
      {"Entity=r1 Enclosed=top", "f:4: a cycle: top is inside r1 is inside top"},
      {"Entity=a,b Type=Node Enclosed=b,a", "f:4: a cycle: a is inside b is inside a"},
      {"Entity=r1 Enclosed=a\nEntity=a Type=Node Enclosed=r1", "f:5: r1: a cycle"},
      {"Entity=r1 Enclosed=r2", "f:4: r2: r1 would be a second parent, after top (line 2)"},
      {"Entity=r1 Enclosed=n[1-3]", "f:4: n[1-3]: unknown child"},
      {"Entity=r1 \\\n Volts=1", "f:5: unknown key Volts"},
      {"Entity=n Type=Fridge", "f:4: unknown type Fridge"},
      {"Entity=n MaxWatts=1", "f:4: n: a new entity needs a Type"},
      {"Entity=r1 Type=Row", "f:4: r1: the type is Rack in an earlier line"},
      {"Entity=n Type=Node", "f:4: n: not reachable from the root"},
      {"Entity=r[1-2] Enclosed=n[1-5]", "f:4: Enclosed: 5 values cannot be split among 2"},
      {"Entity=r[1-2] MaxWatts=[1-4]", "f:4: MaxWatts: 4 values cannot be split among 2"},
      {"Entity=r[1-2] MaxWatts=INFINITE", "f:2: MaxSumWatts of top overflows a uint32"},
      {"Entity=r1 MaxWatts= IdleWatts=2", "f:4: MaxWatts has no value"},
      {"Entity=r1 MaxWatts+=2", "f:4: += belongs in an update"},
      {"Entity=r[1-2 MaxWatts=2", "f:4: the value of Entity has a quote or a bracket"},
      {"MaxWatts=2", "f:4: unknown key MaxWatts"},
      {"Key=s Type=string\nEntity=n[1-9000] Type=Node s=" + std::string(40'000, 'a'),
       "f:5: s: the texts of all entities come to more than 256 MiB"},
      {"Root=roof", "f:4: the root roof has no Entity= line"},
      {"Key=a Type=complex", "f:4: unknown type 'complex'"},
      {"Key=a Type=long Inherit=CHILDREN_SUM Ref=MaxWatts", "f:4: the key a: it is a long"},
      {"Key=a Type=long Inherit=CHILDREN_SUM Ref=b\nKey=b Type=long Inherit=PARENTS_SUM Ref=a",
       "f:4: the key a: its reference keys lead into a cycle"}};
  for (const auto& [line, fault] : cases)
    BOOST_TEST(lines_of(layout_in(start + line, "power")).substr(0, fault.size()) == fault);
}

BOOST_AUTO_TEST_CASE(the_power_layouts_total_their_nodes_and_cores) {
  const auto flat = layout_in(R"(Root=hall
Entity=hall Type=Center CurrentSumPower=0 IdleSumWatts=0 MaxSumWatts=0 Enclosed=n[1-50]
Entity=n[1-50] Type=Node CurrentPower=0 IdleWatts=90 MaxWatts=410 DownWatts=5 PowerSaveWatts=9)",
                              "power");
  BOOST_TEST(values_text(flat.value(), root_entity) ==
             " CurrentSumPower=0 IdleSumWatts=4500 MaxSumWatts=20500");
  const auto cores = layout_in(R"(Root=hall
Entity=hall Type=Center Enclosed=n[1-3]
Entity=n[1-3] Type=Node CurrentPower=0 IdleWatts=0 MaxWatts=0 CoresCount=0 Enclosed=n[1-3]c[0-19]
Entity=n[1-3] NumFreqChoices=2 Cpufreq1=900000 Cpufreq8=3000000 LastCore=19,39,59
Entity=n[1-3]c[0-19] Type=Core CurrentCorePower=1,2 IdleCoreWatts=3 MaxCoreWatts=11 Cpufreq8Watts=9)",
                               "power/cpufreq")
                         .value();
  BOOST_TEST(values_text(cores, root_entity) ==
             " CurrentSumPower=90 IdleSumWatts=180 MaxSumWatts=660");
  BOOST_TEST(values_text(cores, 1).starts_with(" CurrentPower=30 IdleWatts=60 MaxWatts=220"));
  BOOST_TEST(value_in(cores, "n3", "CoresCount") == "20");
}

BOOST_AUTO_TEST_CASE(the_unit_layout_derives_in_every_type_of_number) {
  std::string text = R"(Root=all
Entity=all Type=UnitTestPass children_count=0 Enclosed=down,up,twin[1-2]
Entity=down Type=UnitTestPass Enclosed=d[1-4] long=-10 uint16=6 uint32=21 float=1 double=10 ldouble=30
Entity=d[1-4] Type=UnitTest
Entity=up Type=UnitTestPass Enclosed=u[1-4]
Entity=u[1-4] Type=UnitTest long=3 uint16=[5-8] uint32=1k float=[1-4].[5] double=2[1-4].[0] ldouble=7,9
Entity=twin[1-2] Type=UnitTestPass Enclosed=t[1-2]_[1-3]
Entity=t[1-2]_[1-3] Type=UnitTest string=tag[7-9]
)";
  for (const auto* type : number_keys)
    text += fmt::format(
        "Entity=d[1-4] parents_sum_{0}=0 parents_fshare_{0}=0\n"
        "Entity=up children_sum_{0}=0 children_avg_{0}=0 children_min_{0}=INFINITE "
        "children_max_{0}=0\n",
        type);
  auto unit = layout_in(text, "unit").value();
  BOOST_TEST(across(unit, "d3", "parents_sum") == "-10 6 21 1 10 30");
  BOOST_TEST(across(unit, "d3", "parents_fshare") == "-2 1 5 0.25 2.5 7.5");
  BOOST_TEST(across(unit, "up", "children_sum") == "12 26 4096 12 90 32");
  BOOST_TEST(across(unit, "up", "children_avg") == "3 6 1024 3 22.5 8");
  BOOST_TEST(across(unit, "up", "children_min") == "3 5 1024 1.5 21 7");
  BOOST_TEST(across(unit, "up", "children_max") == "3 8 1024 4.5 24 9");
  BOOST_TEST(value_in(unit, "all", "children_count") == "4");
  BOOST_TEST(lines_of(unit).contains("Enclosed=t2_[1-3]\nEntity=t2_1 Type=UnitTest string=tag7\n"));

  const cell input{unit.shape().names.find("u1").value(), unit.keys().require("long").value()};
  for (const auto& [number, figures] :
       {std::pair{9, "18 4 3 9"}, {-1, "8 2 -1 3"}, {3, "12 3 3 3"}}) {
    unit.set(std::array{cell_value{input, std::int64_t{number}}});
    BOOST_TEST(fmt::format("{} {} {} {}", value_in(unit, "up", "children_sum_long"),
                           value_in(unit, "up", "children_avg_long"),
                           value_in(unit, "up", "children_min_long"),
                           value_in(unit, "up", "children_max_long")) == figures);
  }
}

BOOST_AUTO_TEST_CASE(the_example_files_of_slurm_give_their_published_figures) {
  const char* given = std::getenv("MUSTER_CORPUS");
  if (given == nullptr) {
    BOOST_TEST_MESSAGE("SKIPPED: MUSTER_CORPUS names no folder with Slurm's files in layouts/");
    return;
  }
  const auto folder = std::string{given} + "/layouts/";
  const auto load = [&](const std::string& file, std::string_view name) {
    return layout_in(read_file(folder + file, max_layout_bytes).value(), name).value();
  };
  BOOST_TEST(values_text(load("power.conf", "power"), root_entity) ==
             " CurrentSumPower=0 IdleSumWatts=20600 MaxSumWatts=61600");
  const auto cores = load("power_cpufreq.conf", "power/cpufreq");
  BOOST_TEST(values_text(cores, root_entity) ==
             " CurrentSumPower=0 IdleSumWatts=448 MaxSumWatts=1280");
  BOOST_TEST(values_text(cores, 1).starts_with(" CurrentPower=0 IdleWatts=112 MaxWatts=320"));
  BOOST_TEST(value_in(cores, "virtual3", "CoresCount") == "16");
  const auto unit = load("unit.conf", "unit");
  BOOST_TEST(across(unit, "pass1_test5", "parents_sum") == "9 18 27 36 45 54");
  BOOST_TEST(across(unit, "pass1_test5", "parents_fshare") == "1 2 3 4 5 6");
  BOOST_TEST(across(unit, "pass2", "children_sum") == "9 144 288 45 135 10035");
  BOOST_TEST(across(unit, "pass2", "children_avg") == "1 16 32 5 15 1115");
  BOOST_TEST(across(unit, "pass2", "children_min") == "1 16 32 1 11 1111");
  BOOST_TEST(across(unit, "pass2", "children_max") == "1 16 32 9 19 1119");
  BOOST_TEST(value_in(unit, "GlobalPass", "children_count") == "4");
  BOOST_TEST(value_in(unit, "pass4_test1", "string") == "dense11");
}

BOOST_AUTO_TEST_SUITE_END()
