find_package(GTest REQUIRED)
find_path(COVEY_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp graph/ops/*.cpp)
list(REMOVE_DUPLICATES test_sources)
add_executable(covey_tests ${test_sources})
covey_compile_options(covey_tests)
covey_compile_by_folder(covey_tests)
# Tests spend their time in the library, and compile much faster this way.
target_compile_options(covey_tests PRIVATE -O0)
target_include_directories(covey_tests PRIVATE .)
target_include_directories(covey_tests SYSTEM PRIVATE ${COVEY_RANDOM123_INCLUDE_DIR})
target_compile_definitions(covey_tests PRIVATE
  COVEY_COMMAND="$<TARGET_FILE:covey_command>" COVEY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(covey_tests PRIVATE covey_internal GTest::gtest_main)
add_dependencies(covey_tests covey_command)

add_executable(covey_allocation_test allocations/allocations.cpp)
covey_compile_options(covey_allocation_test)
target_compile_options(covey_allocation_test PRIVATE -O0)
target_link_libraries(covey_allocation_test PRIVATE covey_internal GTest::gtest_main)
# Sanitizers replace `new` themselves.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  add_test(NAME WarmSteps.AllocateNothing COMMAND covey_allocation_test)
endif()

# Preloaded into the command by tests/python/test_resume.py.
add_library(covey_faults MODULE faults/faults.cpp)
covey_compile_options(covey_faults)
target_link_libraries(covey_faults PRIVATE ${CMAKE_DL_LIBS})

include(GoogleTest)
gtest_discover_tests(covey_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
