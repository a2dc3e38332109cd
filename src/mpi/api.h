// The user's MPI, found at run time. Nothing here needs its headers.
//
// The three ABIs differ in their constants, and in whether a handle is an int or a pointer. Both
// kinds travel in one 64-bit register or stack slot, low bytes first, so one signature serves all.
#pragma once

#include <cstdint>
#include <string>

#include "mpi/launcher.h"

namespace adjoin::mpi {

/// An MPI handle. Zero it before MPI fills it in, since an ABI with int handles writes only half.
using Handle = std::intptr_t;

struct Constants {
  Handle world, self, sum, byte, u32, u64, f32, f64;
  Handle in_place, status_ignore;
  int thread_serialized;
};

struct Api : Constants {
  /// The first line of MPI_Get_library_version, and the path of the shared library.
  std::string description;

  using CopyAttribute = int (*)(Handle, int, void*, void*, void*, int* is_copied);
  using DeleteAttribute = int (*)(Handle, int, void*, void*);

  int (*initialized)(int*);
  int (*finalized)(int*);
  int (*init_thread)(int*, char***, int, int*);
  int (*query_thread)(int*);
  int (*is_thread_main)(int*);
  int (*finalize)();
  int (*abort)(Handle, int);
  int (*comm_rank)(Handle, int*);
  int (*comm_size)(Handle, int*);
  int (*comm_dup)(Handle, Handle*);
  int (*comm_create_keyval)(CopyAttribute, DeleteAttribute, int*, void*);
  int (*comm_set_attr)(Handle, int, void*);
  int (*test)(Handle*, int*, Handle);
  int (*iallreduce)(const void*, void*, int, Handle, Handle, Handle, Handle*);
  int (*ireduce)(const void*, void*, int, Handle, Handle, int, Handle, Handle*);
  int (*ireduce_scatter_block)(const void*, void*, int, Handle, Handle, Handle, Handle*);
  int (*iallgather)(const void*, int, Handle, void*, int, Handle, Handle, Handle*);
  int (*ibcast)(void*, int, Handle, int, Handle, Handle*);
  int (*isend)(const void*, int, Handle, int, int, Handle, Handle*);
  int (*irecv)(void*, int, Handle, int, int, Handle, Handle*);
};

/// Whether the process has an MPI that its host has initialised.
bool is_started_by_host();
/// Whether ADJOIN_MPI_LIBRARY is set.
bool is_library_named();

/// Loads the MPI that is already in the process, or else the one in ADJOIN_MPI_LIBRARY, or else the
/// launcher's. Throws ValueError if there is none, or if its ABI is not known.
Api load_api(const std::optional<Launcher>& launcher);

}  // namespace adjoin::mpi
