# The language level, visibility and warnings of every target of ours.
function(covey_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  # Without contraction a kernel rounds as it is written, whichever compiler builds it.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow
    # Option structs are meant to be given in part.
    -Wno-missing-field-initializers
    # GCC 12 raises these falsely within the standard library and its own intrinsics.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
    # Clang finds a deprecated call within std::stable_sort of GCC 12's library.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
    $<$<BOOL:${COVEY_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()
