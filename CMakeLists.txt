cmake_minimum_required(VERSION 3.22)
project(Covey VERSION 0.2.0 LANGUAGES NONE
        DESCRIPTION "Trains and runs many neural networks at once in one process")

option(COVEY_BUILD_PYTHON "Build the Python package" OFF)
option(COVEY_BUILD_MPI "Build covey-mpi, which needs Open MPI" OFF)
option(COVEY_BUILD_TESTS "Build the tests and the examples" OFF)
option(COVEY_BUILD_CUDA_EMULATOR "Build the emulator of a GPU, for tests" OFF)
option(COVEY_BUILD_FUZZERS "Build the fuzz targets, which needs Clang" OFF)
option(COVEY_UNITY_BUILD "Compile a folder at a time, which is faster for a whole build" ON)
option(COVEY_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/dependencies.cmake)
include(cmake/compile_options.cmake)
include(GNUInstallDirs)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# The library's code is compiled once. The shared library exports its public API. The command,
# the Python package and the tests, which also use its inner parts, link the archive.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/(mpi/)?[^/]*$")
add_library(covey_objects OBJECT ${library_sources})
covey_compile_options(covey_objects)
covey_compile_by_folder(covey_objects)
target_include_directories(covey_objects PUBLIC include src)
target_compile_definitions(covey_objects PRIVATE COVEY_VERSION="${PROJECT_VERSION}")
target_link_libraries(covey_objects PUBLIC covey_dependencies)
include(cmake/embed.cmake)

add_library(covey_internal STATIC)
target_link_libraries(covey_internal PUBLIC covey_objects)

add_library(covey SHARED)
add_library(Covey::covey ALIAS covey)
target_link_libraries(covey PRIVATE covey_objects)
target_include_directories(covey PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(covey PUBLIC cxx_std_20)
target_link_options(covey PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(covey PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main.cpp$")
add_library(covey_cli STATIC ${command_sources})
covey_compile_options(covey_cli)
covey_compile_by_folder(covey_cli)
target_link_libraries(covey_cli PUBLIC covey_internal)

add_executable(covey_command src/cli/main.cpp)
covey_compile_options(covey_command)
target_link_libraries(covey_command PRIVATE covey_cli)
set_target_properties(covey_command PROPERTIES OUTPUT_NAME covey)

if(COVEY_BUILD_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_executable(covey_mpi src/cli/mpi/main.cpp)
  covey_compile_options(covey_mpi)
  target_link_libraries(covey_mpi PRIVATE covey_cli MPI::MPI_CXX)
  set_target_properties(covey_mpi PROPERTIES OUTPUT_NAME covey-mpi)
endif()

# Vector kernels are built for AVX-512, AVX2, NEON and a plain fallback. Their registers must have
# a size that is known when compiling, which rules out SVE.
file(GLOB vector_sources CONFIGURE_DEPENDS src/backend/cpu/simd/*.cpp src/data/images/simd/*.cpp)
# With sanitizers, they take four times as long to compile at -O3.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  set_source_files_properties(${vector_sources} PROPERTIES
    COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>")
endif()
set_source_files_properties(${vector_sources} PROPERTIES
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
else()
  set_target_properties(covey_internal covey_cli covey_command PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(COVEY_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(COVEY_BUILD_CUDA_EMULATOR)
  add_subdirectory(tests/cuda_emulator)
endif()

if(COVEY_BUILD_TESTS OR COVEY_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()

if(COVEY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples/cpp)
  add_subdirectory(tests)
  # The benchmarks build it for their own processor. This keeps it under the linters.
  add_library(covey_peak OBJECT bench/peak.cpp)
  covey_compile_options(covey_peak)
endif()
