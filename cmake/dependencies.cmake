# Finds what the library is built on, as the target covey_dependencies. All that is missing is
# reported at once, with the line that installs it.

function(covey_report_missing)
  list(JOIN ARGN " " packages)
  message(FATAL_ERROR "Covey needs system packages that were not found. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${packages}\n")
endfunction()

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  covey_report_missing(g++)
endif()
enable_language(CXX)

add_library(covey_dependencies INTERFACE)
set(covey_missing_packages "")

macro(covey_require_package name target debian_package)
  find_package(${name} QUIET)
  if(TARGET ${target})
    target_link_libraries(covey_dependencies INTERFACE ${target})
  else()
    list(APPEND covey_missing_packages ${debian_package})
  endif()
endmacro()

# For libraries whose CMake packages are absent, or demand tools that Covey has no use for.
macro(covey_require_library name header debian_package)
  find_path(COVEY_${name}_INCLUDE_DIR ${header})
  find_library(COVEY_${name}_LIBRARY ${name})
  if(COVEY_${name}_INCLUDE_DIR AND COVEY_${name}_LIBRARY)
    target_link_libraries(covey_dependencies INTERFACE ${COVEY_${name}_LIBRARY})
    if(NOT "${name}" STREQUAL "dnnl")
      target_include_directories(covey_dependencies SYSTEM INTERFACE ${COVEY_${name}_INCLUDE_DIR})
    endif()
  else()
    list(APPEND covey_missing_packages ${debian_package})
  endif()
endmacro()

covey_require_library(dnnl oneapi/dnnl/dnnl.hpp libdnnl-dev)
covey_require_library(hwy hwy/highway.h libhwy-dev)
covey_require_library(isal isa-l/igzip_lib.h libisal-dev)
covey_require_library(zip zip.h libzip-dev)
covey_require_package(fmt fmt::fmt libfmt-dev)
covey_require_package(nlohmann_json nlohmann_json::nlohmann_json nlohmann-json3-dev)
covey_require_package(tomlplusplus tomlplusplus::tomlplusplus libtomlplusplus-dev)
covey_require_package(CLI11 CLI11::CLI11 libcli11-dev)
if(COVEY_BUILD_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND covey_missing_packages python3-dev)
  endif()
endif()

if(covey_missing_packages)
  covey_report_missing(${covey_missing_packages})
endif()

# gomp is the OpenMP runtime that oneDNN is built against, whichever compiler builds Covey.
find_package(Threads REQUIRED)
target_link_libraries(covey_dependencies INTERFACE Threads::Threads gomp)
