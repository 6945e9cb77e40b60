# Leaves an importable package in python/covey/ of the build folder, and installs it for pip.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/covey)
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(covey_python NB_SUPPRESS_WARNINGS ${binding_sources})
covey_compile_options(covey_python)
set_target_properties(covey_python PROPERTIES UNITY_BUILD ${COVEY_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 7)
target_link_libraries(covey_python PRIVATE covey_cli)
# Nothing but the entry point is exported, so that another copy of Covey or fmt can be loaded beside it.
target_link_options(covey_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(covey_python PROPERTIES OUTPUT_NAME __init__ LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB python_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} covey/*.py covey/py.typed)
foreach(source IN LISTS python_sources)
  configure_file(${source} ${source} COPYONLY)
endforeach()

add_custom_command(TARGET covey_python POST_BUILD
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${CMAKE_CURRENT_BINARY_DIR})

install(DIRECTORY ${package} DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE PATTERN *.so EXCLUDE)
install(TARGETS covey_python LIBRARY DESTINATION covey COMPONENT python EXCLUDE_FROM_ALL)
