# Embeds the report's page, src/sweep/report/page/, in the header "sweep/report/page_files.h". That
# happens when configuring, so clang-tidy finds the header without a build.

# Sets `variable` to a C++ literal with the text of the named files, one after another.
function(covey_page_literal variable)
  set(literal "")
  foreach(name IN LISTS ARGN)
    set(path "${PROJECT_SOURCE_DIR}/src/sweep/report/page/${name}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    file(READ "${path}" text)
    string(APPEND literal "${text}")
  endforeach()
  set(${variable} "R\"embedded(${literal})embedded\"" PARENT_SCOPE)
endfunction()

function(covey_embed_page)
  covey_page_literal(html page.html)
  covey_page_literal(style page.css charts.css)
  covey_page_literal(script elements.js scales.js chart.js ranking.js curves.js settings.js main.js)
  set(folder "${PROJECT_BINARY_DIR}/embedded")
  file(CONFIGURE OUTPUT "${folder}/sweep/report/page_files.h" @ONLY CONTENT [[
// Written by cmake/embed.cmake.
#pragma once
#include <string_view>
namespace covey::reporting {
constexpr std::string_view kPageHtml = @html@;
constexpr std::string_view kPageStyle = @style@;
constexpr std::string_view kPageScript = @script@;
}
]])
  set_source_files_properties(src/sweep/report/report.cpp PROPERTIES
    INCLUDE_DIRECTORIES "${folder}")
endfunction()

covey_embed_page()
