# Finds what the library is built on, as the target covey_dependencies. All that is missing is
# reported at once, with the line that installs it.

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
    target_include_directories(covey_dependencies SYSTEM INTERFACE ${COVEY_${name}_INCLUDE_DIR})
    target_link_libraries(covey_dependencies INTERFACE ${COVEY_${name}_LIBRARY})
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

if(covey_missing_packages)
  list(JOIN covey_missing_packages " " covey_missing_packages)
  message(FATAL_ERROR "Covey needs libraries that were not found. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${covey_missing_packages}\n")
endif()

# gomp is the OpenMP runtime that oneDNN is built against, whichever compiler builds Covey.
find_package(Threads REQUIRED)
target_link_libraries(covey_dependencies INTERFACE Threads::Threads gomp)
