/* Finds the shape of a hanging chain from plain C, with the gradient of an ONNX model of its
 * energy. The program links nothing but libc and libm. Build it with CMakeLists.txt, or by hand:
 *
 *   adjoin compile energy.onnxtxt --grad positions --name chain_energy -o generated
 *   gcc -std=c99 -Igenerated main.c generated/chain_energy.o -lm -o hanging_chain
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "chain_energy.h"

enum { most_masses = 200, most_steps = 1000000 };

static const double stiffness = 5000;
static const double chain_length = 1.5;

static double positions[most_masses][2];
static double velocities[most_masses][2];
static double slopes[most_masses][2];

/* One damped step of all but the two ends. Gives the largest force that is left. */
static double relax(long masses) {
  double largest = 0;
  for (long i = 1; i < masses - 1; ++i) {
    for (int axis = 0; axis < 2; ++axis) {
      velocities[i][axis] = (0.99 * velocities[i][axis]) - (0.2 * slopes[i][axis] / stiffness);
      positions[i][axis] += velocities[i][axis];
      largest = fmax(largest, fabs(slopes[i][axis]));
    }
  }
  return largest;
}

int main(int argc, char** argv) {
  const long masses = argc > 1 ? strtol(argv[1], NULL, 10) : 21;
  if (masses < 3 || masses > most_masses) {
    printf("Give from 3 to %d masses.\n", most_masses);
    return 2;
  }
  for (long i = 0; i < masses; ++i) {
    positions[i][0] = (double)i / (double)(masses - 1);
    positions[i][1] = -3 * positions[i][0] * (1 - positions[i][0]);
  }
  const size_t bytes = chain_energy_workspace_bytes(masses);
  void* workspace = malloc(bytes);
  adjoin_call call = {0};
  double energy = 0;
  int status = ADJOIN_OK;
  for (int step = 0; step < most_steps; ++step) {
    status = chain_energy(masses, positions[0], stiffness, chain_length / (double)(masses - 1),
                          &energy, slopes[0], workspace, bytes, &call);
    if (status != ADJOIN_OK || relax(masses) < 1e-9) break;
  }
  free(workspace);
  if (status != ADJOIN_OK) {
    printf("It failed with status %d: %s\n", status, call.message);
    return 1;
  }
  printf("The chain sags by %.4f, and its energy is %.4f.\n", -positions[masses / 2][1], energy);
  printf("Its supports carry %.4f, and it weighs %.4f.\n", slopes[0][1] + slopes[masses - 1][1],
         9.81 * (double)masses);
  return 0;
}
