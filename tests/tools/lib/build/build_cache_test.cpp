// A build gives the module of the files as they are, and leaves nothing behind.
#include "tests/tools/lib/build/rtl_workspace.hpp"
#include "tools/lib/build/cache.hpp"

namespace caper::tool::test {
namespace {

using namespace build;

class BuildCache : public RtlWorkspace {
 protected:
  static void write_cpp_afu() {
    write("afu.cpp", R"(#include <caper/afu.hpp>
      #include <vendor.h>
      struct Mine : caper::afu::Afu {
        static constexpr caper::Descriptor kDescriptor{.vendor = VENDOR};
        caper::afu::Task<> main(caper::HostPtr<void>) override { co_return; }
      };
      CAPER_EXPORT_AFU(Mine);)");
    write("second/vendor.h", "#define VENDOR 0x1111\n");
  }
};

TEST_F(BuildCache, ALibraryIsLinkedAsItIsNow) {
  write_part(R"(import "DPI-C" function int model(); initial $display("model %0d", model());)");
  write("model.c", "int model(void) { return VALUE; }");
  const auto after = [](const std::string& making) {
    return shell(making +
                 " && caper build -q -o x.afu afu.v -- -LDFLAGS '-L. -lmodel' && caper run -q "
                 "--afu x.afu" +
                 kOpen)
        .errors;
  };
  for (const std::string value : {"3", "4"}) {
    EXPECT_EQ(after("cc -c -fPIC -DVALUE=" + value + " model.c && ar rcs libmodel.a model.o"),
              "model " + value + "\n");
  }
  // The linker prefers this new file.
  EXPECT_EQ(after("cc -shared -fPIC -DVALUE=5 model.c -o libmodel.so"), "model 5\n");
}

TEST_F(BuildCache, AModuleThatOnlyVerilatorFindsIsNotMissed) {
  write_part("`define MAKE(name) name made ();\n`MAKE(hidden)");
  for (const std::string word : {"first", "second"}) {
    write("hidden.sv", "module hidden; initial $display(\"" + word + "\"); endmodule");
    EXPECT_EQ(shell("caper run -q --afu afu.v" + kOpen).errors, word + "\n");
  }
}

TEST_F(BuildCache, AnObjectIsReusedOnlyIfItsCodeAndItsHeadersAreTheSame) {
  const auto shown = [](const std::string& declarations, const std::string& value) {
    write_part(declarations + "\ninitial begin kept = " + value +
               "; $display(\"%0d\", kept + $test$plusargs(\"more\")); end");
    return shell("caper run -q --afu afu.v" + kOpen).errors;
  };
  const std::string word = "int kept /* verilator public */;";
  EXPECT_EQ(shown(word, "3"), "3\n");
  // Only the code changes, and then only the place of each variable.
  EXPECT_EQ(shown(word, "4"), "4\n");
  EXPECT_EQ(shown("logic [7:0] first[4096] /* verilator public */;" + word, "4"), "4\n");
}

TEST_F(BuildCache, FollowsASaveDuringTheBuildANewHeaderAndDamage) {
  write_cpp_afu();
  write("cxx", R"(#!/bin/sh
    case " $* " in *" -c "*) [ -e saved ] || { touch saved; sed -i s/1111/6666/ second/vendor.h; } ;; esac
    exec c++ "$@")");
  const auto vendor = [](const std::string& first) {
    return shell("chmod +x cxx; export XDG_CACHE_HOME=$PWD/cache CXX=./cxx CPATH=first:second; " +
                 first + "; caper build -q -o x.afu afu.cpp && caper info x.afu")
        .output;
  };
  vendor("true");
  EXPECT_THAT(vendor("sed -i s/6666/1111/ second/vendor.h"), HasSubstr("vendor 0x1111"));
  write("first/vendor.h", "#define VENDOR 0x2222\n");
  EXPECT_THAT(vendor("true"), HasSubstr("vendor 0x2222"));
  EXPECT_THAT(vendor("for f in x.afu cache/caper/modules/*.afu; do head -c 9000 /dev/zero | dd "
                     "of=$f seek=1 conv=notrunc; done"),
              HasSubstr("vendor 0x2222"));
}

TEST_F(BuildCache, NoDamagedEntryIsRecalled) {
  const std::string key = content_hash(fs::current_path().string());
  const fs::path product = store_artifact(key, ".o");
  for (const fs::path& file : {product, product.parent_path() / (key + ".key")}) {
    store_key(key, {store_artifact(key, ".o")});
    const std::string whole = read_file(file);
    EXPECT_THAT(look_up_key(key), testing::Optional(ElementsAre(product)));
    for (const std::string& damaged :
         {std::string(), whole.substr(0, 33 % whole.size()), "!" + whole.substr(1)}) {
      write_file(file, damaged);
      EXPECT_EQ(look_up_key(key), std::nullopt);
    }
  }
}

TEST_F(BuildCache, KeepsOnlyThePrecompiledHeadersLastUsed) {
  write("bad.cpp", "no C++\n");
  const Result result = shell(
      "kept=own/caper/modules; mkdir -p $kept; "
      "for age in $(seq 11); do touch -d \"$age hours ago\" $kept/$age.gch; done; "
      "XDG_CACHE_HOME=$PWD/own caper build -o x.afu bad.cpp; ls $kept | grep gch | xargs");
  EXPECT_EQ(result.output, "1.gch 2.gch 3.gch 4.gch 5.gch 6.gch 7.gch 8.gch\n");
}

TEST_F(BuildCache, AnEndedBuildLeavesNoCompilerAndNoFolder) {
  write_cpp_afu();
  write("cxx", R"(#!/bin/sh
    case " $* " in *" -c "*) trap '' TERM HUP INT; sleep 200 & echo $! > started; wait ;; esac
    exec c++ "$@")");
  for (const std::string signal : {"TERM", "INT", "HUP", "KILL"}) {
    const Result result = shell(R"(chmod +x cxx; rm -f started; set -m
      XDG_CACHE_HOME=$PWD/cache CXX=./cxx caper build -q -o x.afu -I second afu.cpp & build=$!
      until [ -s started ] || ! kill -0 $build; do sleep 0.05; done
      kill -)" + signal + R"( $build; wait $build
      remains() { grep -s '^State:.[RS]' /proc/$(cat started)/status; ls cache/caper/scratch; }
      for _ in $(seq 200); do [ -z $(remains | head -c 1) ] && break; sleep 0.05; done
      remains; [ -s started ])");
    EXPECT_EQ(result.status, 0) << signal;
    EXPECT_EQ(result.output, "") << signal;
  }
}

}  // namespace
}  // namespace caper::tool::test
