const aj::Array positions = aj::array({1.0, 2.0});
// Afterwards
expect(forces(1).item(), -4);
