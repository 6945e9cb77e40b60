# Embeds files in headers: the report's page, and the text that the CUDA back end's kernels build
# on. That happens when configuring, so clang-tidy finds the headers without a build.

# Sets `variable` to a C++ literal with the text of the named files of `folder`, one after another.
function(covey_literal variable folder)
  set(literal "")
  foreach(name IN LISTS ARGN)
    set(path "${PROJECT_SOURCE_DIR}/${folder}/${name}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    file(READ "${path}" text)
    string(APPEND literal "${text}")
  endforeach()
  set(${variable} "R\"embedded(${literal})embedded\"" PARENT_SCOPE)
endfunction()

function(covey_embed)
  set(embedded "${PROJECT_BINARY_DIR}/embedded")

  set(page src/report/page)
  covey_literal(frame ${page} frame.html)
  covey_literal(html ${page} page.html)
  covey_literal(comparison_html ${page} comparison.html)
  covey_literal(style ${page} page.css charts.css)
  covey_literal(charts ${page} elements.js scales.js chart.js curves.js)
  covey_literal(script ${page} ranking.js settings.js predictions.js main.js)
  covey_literal(comparison_script ${page} comparison.js)
  file(CONFIGURE OUTPUT "${embedded}/report/page_files.h" @ONLY CONTENT [[
// Written by cmake/embed.cmake.
#pragma once
#include <string_view>
namespace covey::reporting {
constexpr std::string_view kFrameHtml = @frame@;
constexpr std::string_view kPageHtml = @html@;
constexpr std::string_view kComparisonHtml = @comparison_html@;
constexpr std::string_view kPageStyle = @style@;
constexpr std::string_view kChartScript = @charts@;
constexpr std::string_view kPageScript = @script@;
constexpr std::string_view kComparisonScript = @comparison_script@;
}
]])

  covey_literal(library src/backend/cuda/device launch_layout.h arrays.cuh elements.cuh products.cuh
    tiles.cuh windows.cuh reductions.cuh scans.cuh cells.cuh)
  file(CONFIGURE OUTPUT "${embedded}/backend/cuda/device_library.h" @ONLY CONTENT [[
// Written by cmake/embed.cmake.
#pragma once
#include <string_view>
namespace covey::cuda {
constexpr std::string_view kDeviceLibrary = @library@;
}
]])

  target_include_directories(covey_objects PRIVATE "${embedded}")
endfunction()

covey_embed()
