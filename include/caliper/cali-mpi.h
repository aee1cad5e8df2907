/* cali-mpi.h: heddle finds MPI by itself, so this has nothing to do.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HEDDLE_CALI_MPI_H
#define HEDDLE_CALI_MPI_H

#ifdef __cplusplus
extern "C"
#endif
    void
    cali_mpi_init(void);

#endif
