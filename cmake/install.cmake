# `cmake --install` gives the command, the library, its headers, and find_package(Covey).
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Covey)
install(TARGETS covey_command)
if(COVEY_BUILD_MPI)
  install(TARGETS covey_mpi)
endif()
install(TARGETS covey EXPORT CoveyTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/covey TYPE INCLUDE)
# The library's dependencies are private, so the list of targets is all that a package needs.
install(EXPORT CoveyTargets NAMESPACE Covey:: FILE CoveyConfig.cmake DESTINATION ${package_folder})
# A program written for one release works with every later one.
write_basic_package_version_file(CoveyConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/CoveyConfigVersion.cmake DESTINATION ${package_folder})
