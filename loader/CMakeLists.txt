# Needs nothing of the compiler, so that Python's extension can use it too.
fluorite_room(loader PUBLIC fluorite_api PRIVATE nlohmann_json::nlohmann_json fmt::fmt-header-only
              ${CMAKE_DL_LIBS})
set_target_properties(fluorite_loader PROPERTIES POSITION_INDEPENDENT_CODE ON)
