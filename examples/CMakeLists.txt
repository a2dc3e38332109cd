add_executable(throw_ball throw_ball.cpp)
target_link_libraries(throw_ball PRIVATE adjoin::adjoin)
