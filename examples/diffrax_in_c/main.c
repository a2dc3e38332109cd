/* Fits the two rates of a Diffrax model from plain C, with neither Python nor JAX at run time:
 *
 *   python export.py generated
 *   gcc -std=c99 -Igenerated main.c generated/misfit_gradient.o -lm -o fit
 */
#include <stdio.h>
#include <stdlib.h>

#include "misfit_gradient.h"

enum { steps = 2000 };

int main(void) {
  const size_t bytes = misfit_gradient_workspace_bytes();
  void* workspace = malloc(bytes);
  adjoin_call call = {0};
  double rates[2] = {1.0, 0.3};
  double gradient[2] = {0};
  int status = ADJOIN_OK;
  for (int step = 0; step <= steps; ++step) {
    status = misfit_gradient(rates, gradient, workspace, bytes, &call);
    if (status != ADJOIN_OK) break;
    if (step == 0 || step == steps) {
      printf("Step %d: rates %.12f %.12f, gradient %.12f %.12f\n", step, rates[0], rates[1],
             gradient[0], gradient[1]);
    }
    for (int k = 0; k < 2; ++k) rates[k] -= 0.05 * gradient[k];
  }
  free(workspace);
  if (status != ADJOIN_OK) {
    printf("It failed with status %d: %s\n", status, call.message);
    return 1;
  }
  return 0;
}
