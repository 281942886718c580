include(Catch)

# Makes a test called GROUP/CASE of each case that fits the filter, so that one which needs a feature that the
# device lacks shows as skipped. A case that also failed does not. Further arguments are its environment.
function(add_device_tests target group filter)
  catch_discover_tests(${target} TEST_SPEC ${filter} TEST_PREFIX ${group}/ TEST_LIST cases_of_${group})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${group}_properties.cmake)
  file(CONFIGURE OUTPUT ${script} @ONLY CONTENT [[
    foreach(name IN LISTS cases_of_@group@)
      set_tests_properties("${name}" PROPERTIES ENVIRONMENT "@ARGN@"
        FAIL_REGULAR_EXPRESSION "No test cases matched" SKIP_REGULAR_EXPRESSION "skipped: .*All tests passed")
    endforeach()
  ]])
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()
