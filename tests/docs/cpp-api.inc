const aj::Array x = 2.0;
// Afterwards
expect(gradient(Line{1.0, 0.0}, aj::ones(3), aj::zeros(3)).offset.item(), 2);
expect(cube.item(), 8);
expect(aj::grad(root)(8.0).item(), 1.0 / 12);
