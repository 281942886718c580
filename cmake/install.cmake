include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/shlower)
install(DIRECTORY include/shlower TYPE INCLUDE)
install(TARGETS shlower EXPORT shlower)
install(EXPORT shlower NAMESPACE shlower:: FILE shlower-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(shlower-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/shlower-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

# Relative to itself, so that an archive works wherever it is unpacked.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT shlower.pc @ONLY CONTENT [[
Name: shlower
Description: @PROJECT_DESCRIPTION@ (C++20, header-only)
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@to_headers@
]])
install(FILES ${PROJECT_BINARY_DIR}/shlower.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
