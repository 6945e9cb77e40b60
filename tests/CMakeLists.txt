find_package(GTest REQUIRED)
find_path(COVEY_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# Sets a target up to be compiled from sources of this folder.
function(covey_test_options target)
  covey_compile_options(${target})
  covey_compile_by_folder(${target})
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE covey_internal GTest::gtest_main)
endfunction()

# The ops' references are the one part of the tests that is worth optimising.
file(GLOB reference_sources CONFIGURE_DEPENDS graph/ops/*.cpp)
add_library(covey_references OBJECT ${reference_sources})
covey_test_options(covey_references)
target_compile_options(covey_references PRIVATE -O1)

# The rest spend their time in the library, and compile much faster this way.
function(covey_unoptimised target)
  covey_test_options(${target})
  target_compile_options(${target} PRIVATE -O0)
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(covey_test_support OBJECT ${support_sources})
covey_unoptimised(covey_test_support)
set(command $<TARGET_FILE:covey_command>)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  file(GENERATE OUTPUT covey CONTENT "#!/bin/sh\nexec ${emulator} ${command} \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(command ${CMAKE_CURRENT_BINARY_DIR}/covey)
endif()
target_compile_definitions(covey_test_support PRIVATE COVEY_COMMAND="${command}")
add_dependencies(covey_test_support covey_command)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/cuda/")
add_executable(covey_tests ${test_sources})
covey_unoptimised(covey_tests)
target_include_directories(covey_tests SYSTEM PRIVATE ${COVEY_RANDOM123_INCLUDE_DIR})
target_compile_definitions(covey_tests PRIVATE COVEY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(covey_tests PRIVATE covey_references covey_test_support)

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

# These need a GPU. CTest gives them the emulator, and scripts/gpu-check takes them to a card.
if(COVEY_BUILD_CUDA_EMULATOR)
  file(GLOB cuda_test_sources CONFIGURE_DEPENDS cuda/*.cpp)
  add_executable(covey_cuda_tests ${cuda_test_sources})
  covey_unoptimised(covey_cuda_tests)
  target_link_libraries(covey_cuda_tests PRIVATE covey_references covey_test_support)
  add_dependencies(covey_cuda_tests covey_cuda_emulator)
  gtest_discover_tests(covey_cuda_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES
    TIMEOUT 600 ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/cuda-emulator)
endif()
