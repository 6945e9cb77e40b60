# The language level, visibility and warnings of every target of ours.
function(covey_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  # Without contraction a kernel rounds as it is written, whichever compiler builds it. A char
  # is unsigned on ARM unless it is told.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fsigned-char -Wall -Wextra -Wpedantic -Wshadow
    # Option structs are meant to be given in part.
    -Wno-missing-field-initializers
    # GCC 12 raises these falsely within the standard library and its own intrinsics.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
    # Clang finds a deprecated call within std::stable_sort of GCC 12's library.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
    $<$<BOOL:${COVEY_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# With COVEY_UNITY_BUILD, the sources of a folder are compiled as one unit, which reads and
# instantiates their headers once. So two files of a folder cannot use one name for private things.
# A file with compile options of its own stays apart.
function(covey_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${COVEY_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_compile_options(${target} PRIVATE
    # A unit names its files by whole paths, which would keep checkouts from sharing a ccache.
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
    # GCC takes the files of a unit for headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
