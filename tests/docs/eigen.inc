// Afterwards
expect(slopes(0, 0), 8.0 / 27);
