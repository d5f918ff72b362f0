/* Taking a task out of core/executor/shared_queue.cc, for Spin.
 *
 * Each statement is one sequentially consistent access. The queue has three
 * tasks. Two workers pop until it is empty, while a third, the second task's
 * waiter, takes that out of turn. Each task must be taken exactly once.
 *
 * Defining DROP as 1 to 3 leaves out one rule, and must give an error.
 */

#define TASKS 3
#define AWAITED 1

bool is_hole[TASKS];
byte head;
byte taken[TASKS];
bool locked;

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }
inline take(task) { atomic { taken[task]++; assert(taken[task] == 1) } }

inline advance(from, result) {
  atomic {
    result = head == from;
    if
    :: result -> head++
    :: else
    fi
  }
}

inline skip_holes() {
  do
  :: position = head;
    if
    :: position < TASKS && is_hole[position] -> head = position + 1
    :: else -> break
    fi
  od
}

active [2] proctype Worker() {
  byte position;
  bool has_won;
  do
  :: position = head;
    if
    :: position == TASKS -> break
    :: else ->
      if
      :: is_hole[position] ->
        if
        :: DROP == 3 -> advance(position, has_won)
        :: else -> lock(); skip_holes(); unlock()
        fi
      :: else ->
        advance(position, has_won);
        if
        :: has_won -> take(position)
        :: else
        fi
      fi
    fi
  od
}

active proctype Waiter() {
  byte position;
  bool has_won;
  lock();
  position = head;
  if
  :: position <= AWAITED ->
    is_hole[AWAITED] = true;
    position = (DROP == 1 -> position : head);
    if
    :: position < AWAITED || (position == AWAITED && DROP == 2) -> has_won = true
    :: position == AWAITED && DROP != 2 -> advance(AWAITED, has_won)
    :: position > AWAITED
    fi;
    if
    :: has_won -> take(AWAITED); skip_holes()
    :: else
    fi
  :: else
  fi;
  unlock();
  timeout;  /* The others have ended. */
  assert(taken[0] + taken[1] + taken[2] == TASKS)
}
