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
  // Its middle, moved up to a whole number of `unit`s, which is a power of two
  // and less than the size.
  int64_t Middle(uint64_t unit) const {
    const uint64_t half = (size() / 2 + unit - 1) & ~(unit - 1);
    return static_cast<int64_t>(static_cast<uint64_t>(first) + half);
  }

  int64_t first;
  int64_t last;
};

// So that a stop is seen soon.
constexpr uint64_t kMaxPiece = 1 << 16;

// A power of two, which cuts `items` into about that many pieces: within a
// factor of four, and never more. Unless they would then be too large.
constexpr uint64_t PieceSize(uint64_t items, uint64_t pieces) {
  return std::bit_ceil(
      std::min(((items - 1) >> (std::bit_width(pieces) - 1)) + 1, kMaxPiece));
}

// A reduction's pieces must not depend on the number of workers. A large one
// has more than 128, since a fork is then nothing beside a piece.
constexpr uint64_t ReductionPieceSize(uint64_t items) {
  return PieceSize(items, std::max<uint64_t>(items / 4096, 128));
}

// How many items a loop runs with no fork between them.
//
// Nobody knows how long an item takes. Slow items need short runs, to balance,
// and quick ones need long runs, to hide the forks. So the runs start short and
// grow. If a thief has had time to come, the items are slow enough, and runs
// are short again.
class Grain {
 public:
  // One item at a time.
  constexpr Grain() = default;
  // No run is shorter than `unit`, which is a power of two.
  constexpr Grain(uint64_t items, uint64_t threads, uint64_t unit = 1)
      : shortest_(std::max(
            PieceSize(items, std::max(items / 16384, 48 * threads)), unit)),
        longest_(std::max(PieceSize(items, 3 * threads), shortest_)) {}

  constexpr uint64_t shortest() const { return shortest_; }
  // For a loop that no thief has come to, with that many items behind it.
  constexpr uint64_t After(uint64_t done) const {
    return std::clamp(4 * std::min(done, kMaxPiece), shortest_, longest_);
  }

 private:
  uint64_t shortest_ = 1;
  uint64_t longest_ = 1;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_PARALLEL_PIECES_H_
