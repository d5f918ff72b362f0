#ifndef WEFT_BACKENDS_SHARED_LIST_H_
#define WEFT_BACKENDS_SHARED_LIST_H_

namespace weft::internal {

template <typename T>
struct Link {
  T* previous = nullptr;
  T* next = nullptr;
};

// A doubly linked list through a member of its elements, which it does not
// own. Unlike std::list it never allocates, so an ending thread can use it when
// memory has run out, and it needs no destructor, so a global one outlives
// every thread.
template <typename T, Link<T> T::* kLink>
class List {
 public:
  bool empty() const { return front_ == nullptr; }
  T* front() const { return front_; }
  T* back() const { return back_; }
  static T* Next(const T* item) { return (item->*kLink).next; }
  static T* Previous(const T* item) { return (item->*kLink).previous; }

  void PushBack(T* item) {
    item->*kLink = {.previous = back_, .next = nullptr};
    (back_ != nullptr ? (back_->*kLink).next : front_) = item;
    back_ = item;
  }

  void PushFront(T* item) {
    item->*kLink = {.previous = nullptr, .next = front_};
    (front_ != nullptr ? (front_->*kLink).previous : back_) = item;
    front_ = item;
  }

  void Remove(T* item) {
    const auto [previous, next] = item->*kLink;
    (previous != nullptr ? (previous->*kLink).next : front_) = next;
    (next != nullptr ? (next->*kLink).previous : back_) = previous;
  }

  // Returns null if the list is empty.
  T* PopFront() {
    T* const item = front_;
    if (item != nullptr) Remove(item);
    return item;
  }

 private:
  T* front_ = nullptr;
  T* back_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_BACKENDS_SHARED_LIST_H_
