/* The hand-off of core/parallel/job_stack.cc, for Spin.
 *
 * The owner forks and joins in any order, and may stay in a long call for ever. A
 * thief comes whenever it has been invited. The owner's stores to `top` wait in a
 * buffer, as on a real processor, until it takes the lock, the thief fences the
 * process, or they drain by themselves. Its load of a limit does not wait for them.
 *
 * No job may be taken twice. And when nothing more can happen, none may be left
 * where the thief could have had it.
 *
 * Defining DROP as 1 to 4 leaves out one rule, and must give an error.
 */

#define DEPTH 3
#define PUSHES 5
#define EVERY_PUSH 9

byte top, bottom, limit, push_limit;
byte own_top; /* As the owner sees it. */
chan buffer = [2] of { byte };
bool locked, is_watched, is_invited;
bool is_taken[DEPTH];

inline drain() {
  do
  :: nempty(buffer) -> buffer ? top
  :: empty(buffer) -> break
  od
}
inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }
inline owner_lock() { atomic { !locked -> locked = true; drain() } }
inline owner_unlock() { atomic { drain(); locked = false } }
inline set_top(value) { atomic { nfull(buffer) -> own_top = value; buffer ! own_top } }
#define set_limit(value) limit = value; push_limit = limit
inline take(job) { atomic { assert(!is_taken[job]); is_taken[job] = true } }

active proctype Processor() {
end:
  do
  :: buffer ? top
  od
}

active proctype Owner() {
  byte pushes, index;
  do
  :: own_top < DEPTH && pushes < PUSHES ->
    atomic { pushes++; index = own_top; is_taken[index] = false };
    set_top(index + 1);
    if
    :: index < push_limit || (DROP != 1 && index == push_limit) ->
      owner_lock();
      if
      :: push_limit == EVERY_PUSH -> limit = own_top
      :: else -> set_limit((bottom == limit -> own_top : limit))
      fi;
      is_invited = is_invited || !is_watched;
      is_watched = true;
      owner_unlock()
    :: else
    fi
  :: own_top > 0 ->
    index = own_top - 1;
    set_top(index);
    if
    :: index >= limit -> take(index)
    :: else ->
      owner_lock();
      if
      :: index < bottom ->
        set_top(index + 1);
        owner_unlock();
        owner_lock();
        assert(is_taken[index]);
        set_top(index);
        bottom = index;
        set_limit(index)
      :: else ->
        take(index);
        set_limit((index < limit -> index : limit))
      fi;
      owner_unlock()
    fi
  :: break
  od;
  timeout;
  assert(bottom == own_top)
}

active proctype Thief() {
  byte old, wanted, seen;
end:
  do
  :: atomic { is_invited -> is_invited = false };
    lock();
    if
    :: bottom == limit && top > bottom ->
      push_limit = EVERY_PUSH;
      unlock();
      lock();
      if
      :: bottom == limit && top > bottom ->
        old = limit;
        seen = top;
        wanted = (seen > old -> seen : old);
        set_limit(wanted);
        if
        :: DROP != 2 -> atomic { drain() }
        :: else
        fi;
        seen = (DROP == 3 -> wanted : top);
        set_limit((seen < old -> old : (seen > wanted -> wanted : seen)))
      :: else
      fi
    :: else
    fi;
    if
    :: bottom < limit ->
      take(bottom);
      bottom++;
      push_limit = (bottom == limit -> EVERY_PUSH : push_limit)
    :: else
    fi;
    unlock();

    lock();
    is_watched = (DROP == 4 -> limit : top) > bottom;
    is_invited = is_watched;
    unlock()
  od
}
