find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests compile in half the time, and the code under test stays optimised.
set(options -O0)
set(filter *)
if(SANITIZE)
  list(APPEND options -fno-sanitize=undefined,fuzzer-no-link)
  # These repeat the same code for many seeds, which takes minutes under the sanitizers.
  set(filter -PaperCluster.Names*:PaperCluster.TheFirst*:PaperCluster.Blames*)
endif()
ibmedic_precompile(test HEADERS ${plain_headers} gmock/gmock.h gtest/gtest.h OPTIONS ${options}
                   LIBRARIES fmt::fmt GTest::gmock_main)

# unit/NAME tests the library ibmedic_NAME, as the program test_NAME.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit
     unit/*)
foreach(name ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${name}/*.cpp)
  if(sources)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE ibmedic_${name} GTest::gmock_main rapidcheck)
    target_compile_options(test_${name} PRIVATE ${options})
    ibmedic_use_precompiled(test test_${name})
    add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1 --gtest_filter=${filter}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # Property tests draw the same cases each time; run the program itself for new ones.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
  endif()
endforeach()

add_subdirectory(fuzz)
if(NOT SANITIZE)
  add_subdirectory(lab/preload)
  add_subdirectory(ibsim/preload)
  add_subdirectory(bench)
endif()

# It is a target of every build, so that the linter knows its flags.
add_library(leak_check OBJECT EXCLUDE_FROM_ALL leak_check.cpp)
if(SANITIZE STREQUAL "address")
  target_link_libraries(ibmedic PRIVATE leak_check -Wl,--wrap=_Exit)
endif()
