# The page's files are compiled in, so that the daemon needs nothing beside it.
file(GLOB files CONFIGURE_DEPENDS web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(web_files "")
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(READ ${file} content)
  string(APPEND web_files "{\"${name}\", R\"web(${content})web\"},\n")
endforeach()
configure_file(web_files.h.in web_files.h @ONLY)

spotter_library(spotter_page FOLDERS . PUBLIC spotter_daemon_core PRIVATE spotter_images)
target_include_directories(spotter_page PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
