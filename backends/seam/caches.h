// Optional: memory that a backend keeps. By default it keeps none.

#ifndef WEFT_BACKENDS_SEAM_CACHES_H_
#define WEFT_BACKENDS_SEAM_CACHES_H_

namespace weft::backend {

// Frees whatever is kept to speed up later starts.
void TrimCaches();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_CACHES_H_
