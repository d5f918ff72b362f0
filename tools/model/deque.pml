/* The hand-off in core/executor/worker_queue.cc, for Spin.
 *
 * Each statement is one sequentially consistent access. An owner pushes three
 * tasks and pops until its queue is empty. Meanwhile one worker steals a batch,
 * and another, the second task's waiter, takes that out of turn. Each task must
 * be taken exactly once.
 *
 * Defining DROP as 1 to 3 leaves out one rule, and must give an error.
 */

#define TASKS 3
#define HOLE 9

byte slot[TASKS + 1];
byte front, back, reserved;
byte position_of_second = HOLE;
byte taken[TASKS];
bool locked;

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }

inline take(which) {
  atomic {
    if
    :: which != HOLE -> taken[which]++; assert(taken[which] == 1)
    :: else
    fi
  }
}

inline reserve(wanted) {
  reserved = wanted;
  limit = back;
  limit = (limit > reserved -> reserved : limit)
}

inline release() {
  front = first;
  reserved = first
}

inline pop() {
  last = back - 1;
  back = last;
  is_mine = last >= reserved || DROP == 1;
  if
  :: !is_mine ->
    back = last + 1;
    lock();
    is_mine = last >= front;
    if
    :: is_mine -> back = last
    :: else
    fi;
    unlock()
  :: else
  fi;
  if
  :: is_mine -> task = slot[last]; take(task)
  :: else
  fi
}

active proctype Owner() {
  byte pushed, last, task;
  bool is_mine;
  do
  :: pushed < TASKS ->
    slot[back] = pushed;
    back++;
    if
    :: pushed == 1 -> position_of_second = back - 1
    :: else
    fi;
    pushed++
  :: front < back -> pop()
  :: else -> break
  od;
  timeout;  /* The others have ended. */
  assert(taken[0] + taken[1] + taken[2] == TASKS)
}

active proctype Thief() {
  byte first, limit, task;
  lock();
  first = front;
  if
  :: DROP == 2 -> limit = back; limit = (first + 2 < limit -> first + 2 : limit); reserved = first + 2
  :: else -> task = first + 2; reserve(task)
  fi;
  do
  :: first < limit -> task = slot[first]; take(task); first++
  :: else -> break
  od;
  release();
  unlock()
}

active proctype Waiter() {
  byte first, limit, position, task;
  position_of_second != HOLE;
  position = position_of_second;
  lock();
  first = front;
  if
  :: DROP == 3 -> limit = back
  :: else -> task = (position + 1 > first -> position + 1 : first); reserve(task)
  fi;
  if
  :: position >= first && position < limit && slot[position] == 1 ->
    take(1);
    if
    :: position == first -> first++
    :: else -> slot[position] = HOLE
    fi
  :: else
  fi;
  release();
  unlock()
}
