add_executable(accuracy_trials accuracy_trials.cpp accuracy_world.cpp accuracy_voting.cpp)
target_link_libraries(accuracy_trials PRIVATE ibmedic_diagnosis)

ibmedic_use_precompiled(plain accuracy_trials)

add_executable(scale_load scale_load.cpp scale_agent.cpp scale_fat_tree.cpp)
target_link_libraries(scale_load PRIVATE ibmedic_daemon)
ibmedic_use_precompiled(async scale_load)

file(GLOB sources CONFIGURE_DEPENDS live_world/*.cpp)
add_executable(live_histories ${sources})
target_link_libraries(live_histories PRIVATE ibmedic_recording)
ibmedic_use_precompiled(plain live_histories)
