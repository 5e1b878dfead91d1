# Preloaded before umad2sim, to play what ibsim cannot. They share no code with the product.
foreach(name responder relayed_ports)
  add_library(${name} MODULE ${name}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_link_libraries(${name} PRIVATE PkgConfig::umad)
endforeach()
