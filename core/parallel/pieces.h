// How a loop's range is cut up: in halves, until the pieces are small enough.

#ifndef WEFT_CORE_PARALLEL_PIECES_H_
#define WEFT_CORE_PARALLEL_PIECES_H_

#include <algorithm>
#include <bit>
#include <cstdint>

namespace weft::internal {

// Not empty. Its size may be too much for an int64_t.
struct Range {
  uint64_t size() const {
    return static_cast<uint64_t>(last) - static_cast<uint64_t>(first);
  }
  Range front_half() const { return {first, middle()}; }
  Range back_half() const { return {middle(), last}; }
  int64_t middle() const { return first + static_cast<int64_t>(size() / 2); }

  int64_t first;
  int64_t last;
};

// The most items that a piece may have, if there are to be at least `pieces`.
//
// Nobody knows how long an item takes. If items are slow, the pieces must be small,
// to balance. If they are quick, the pieces must be large, to hide the forks. With
// about as many pieces as items in each, both losses shrink as the loop grows. The
// upper bound is so that a stop is seen soon.
constexpr uint64_t PieceSize(uint64_t items, uint64_t pieces) {
  const uint64_t about_the_root = uint64_t{1} << (std::bit_width(items) + 1) / 2;
  return std::clamp<uint64_t>(std::min(about_the_root, items / pieces), 1, 1 << 16);
}

// Enough for each thread, the caller too, to find work until nearly the end.
constexpr uint64_t PiecesForWorkers(uint64_t workers) { return 8 * (workers + 1); }

// A reduction's pieces must not depend on the number of workers.
constexpr uint64_t kPiecesForReduction = 128;

}  // namespace weft::internal

#endif  // WEFT_CORE_PARALLEL_PIECES_H_
