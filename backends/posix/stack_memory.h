// The system calls behind the stack cache. Each is allowed by systemd's
// @system-service filter and by Docker's default one.

#ifndef WEFT_BACKENDS_POSIX_STACK_MEMORY_H_
#define WEFT_BACKENDS_POSIX_STACK_MEMORY_H_

#include <cstddef>
#include <span>

#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {

// Maps address space that cannot be touched. Empty if there is no room.
std::span<char> Reserve(size_t bytes);
void Unreserve(std::span<char> space);

// Each of these updates the stack's fields, or returns false.

// Lets all of the stack be touched, or only its resident part.
bool MakeWritable(Stack& stack);
bool ProtectUnusedPart(Stack& stack);
// Frees all pages but those of the top `bytes`. Fails if they are locked.
bool KeepOnlyTop(Stack& stack, size_t bytes);

// These make one system call for each run of neighbours, and reorder `stacks`.
bool DropPages(std::span<Stack*> stacks);
bool Protect(std::span<Stack*> stacks);
void UnmapAndDelete(std::span<Stack*> stacks);

// For the thread that runs on `stack` -----------------------------------------

// Brings in the top `bytes` at once, at half the cost of a fault for each page.
void Prefault(Stack& stack, size_t bytes);

// How many bytes at the top the caller needs to go on running, and to make a
// few small calls. All of them, if it is on a signal's or a fiber's stack.
size_t BytesInUse(const Stack& stack);

// The size of all pages that the caller has ever faulted in, anywhere.
size_t BytesFaultedIn();

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_STACK_MEMORY_H_
