// A ball without weight or drag, which reaches the ground along a straight line.
struct Ball { aj::Array position, velocity; };
Ball launch(const aj::Array& angle) {
  return {aj::array({0.0, 1.0}), aj::stack({angle, aj::Array(-0.25)})};
}
Ball advance(const Ball& ball, const aj::Array&) {
  return {ball.position + ball.velocity, ball.velocity};
}
aj::Array landing_point(const Ball& ball) {
  return ball.position(0) - ball.velocity(0) * ball.position(1) / ball.velocity(1);
}
// Afterwards
expect(s, 4);
