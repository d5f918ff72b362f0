// Optional: limits on CPUs that a thread's affinity does not show. By default
// there are none.

#ifndef WEFT_BACKENDS_SEAM_CPU_COUNT_H_
#define WEFT_BACKENDS_SEAM_CPU_COUNT_H_

namespace weft::backend {

// How many CPUs the caller can really use, if its affinity has `in_affinity`.
int UsableCpus(int in_affinity);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_CPU_COUNT_H_
