/* The sleep and wake protocol of core/executor/idle_workers.cc, for Spin.
 *
 * Each statement is one sequentially consistent access. (The code is weaker only
 * in lowering a size, and a size that reads too large costs only a look.) A
 * producer adds two tasks; one of them adds a third to its worker's own queue.
 * The first two wait for each other, so both must get a worker. The producer
 * then waits for the pool to be idle, and closes it. A lost wake-up shows as a
 * deadlock, and an early "idle" as a failed assertion.
 *
 * Defining DROP as 1 to 4 leaves out one rule, and must give an error.
 */

#ifndef DROP
#define DROP 0
#endif
#define WORKERS 2

byte inbox, ready, own[WORKERS];  /* The queues' sizes. */
bool queues_locked;               /* The inbox's and the ready queue's. */
byte searching = WORKERS, asleep;  /* One word in the code. */
byte idle_waiters, wake_ups, started, finished;
bool locked, is_closing, has_ended, told_idle;

#define NEEDS_WAKING (searching == 0 && asleep > 0)
#define NONE_IS_BUSY (searching + asleep == WORKERS)

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }

inline has_work(result) {
  result = inbox > 0;
  result = result || ready > 0;
  result = result || own[0] > 0;
  result = result || own[1] > 0
}

inline is_idle(result) {
  has_work(result);
  result = !result && NONE_IS_BUSY
}

inline wake_if_needed() {
  if
  :: NEEDS_WAKING ->
    lock();
    if
    :: NEEDS_WAKING -> atomic { asleep--; searching++ }; wake_ups++
    :: else
    fi;
    unlock()
  :: else
  fi
}

inline end_if_idle(scratch) {
  is_idle(scratch);
  has_ended = has_ended || (is_closing && scratch)
}

inline pop(queue, result) {
  atomic {
    if
    :: !result && queue > 0 -> queue--; result = true
    :: else
    fi
  }
}

inline try_next(result) {
  result = false;
  pop(own[me], result);
  if
  :: !result && (inbox > 0 || ready > 0) ->
    atomic { !queues_locked -> queues_locked = true };
    if
    :: ready == 0 -> ready = inbox; inbox = 0
    :: else
    fi;
    pop(ready, result);
    queues_locked = false
  :: else
  fi;
  pop(own[1 - me], result)
}

inline run_task() {
  atomic { started++; flag = started == 2 };
  started >= 2;
  if
  :: flag -> own[me]++; wake_if_needed()
  :: else
  fi;
  finished++
}

active [WORKERS] proctype Worker() {
  byte me = _pid;
  bool flag;
  goto search;

busy:
  try_next(flag);
  if
  :: flag -> run_task(); goto busy
  :: else
  fi;

await_work:
  atomic { searching++; flag = NONE_IS_BUSY };
  if
  :: flag && idle_waiters > 0 && DROP != 4 -> lock(); told_idle = true; unlock()
  :: else
  fi;

search:
  /* A spin may see work, or give up before there is any, or be left out. */
  has_work(flag);
  if
  :: flag
  :: true ->
    lock();
    atomic { searching--; asleep++ };
    has_work(flag);
    if
    :: flag && DROP != 2 -> atomic { asleep--; searching++ }
    :: else ->
      end_if_idle(flag);
      unlock();
      atomic { !locked && (wake_ups > 0 || has_ended) -> locked = true };
      if
      :: has_ended -> unlock(); goto done
      :: else -> wake_ups--
      fi
    fi;
    unlock()
  fi;
  searching--;
  try_next(flag);
  if
  :: !flag -> goto await_work
  :: else
  fi;
  has_work(flag);
  if
  :: flag && DROP != 3 -> wake_if_needed()
  :: else
  fi;
  run_task();
  goto busy;

done:
  assert(finished == 3)
}

inline add() {
  atomic { !queues_locked -> inbox++ };
  if
  :: DROP != 1 -> wake_if_needed()
  :: else
  fi
}

active proctype Producer() {
  bool flag;
  add();
  add();
  if
  :: true ->
    lock();
    idle_waiters++;
    do
    :: is_idle(flag);
      if
      :: flag -> break
      :: else ->
        told_idle = false;
        unlock();
        atomic { !locked && told_idle -> locked = true }
      fi
    od;
    idle_waiters--;
    unlock();
    assert(finished == 3)
  :: true  /* The destructor does not wait first. */
  fi;
  lock();
  is_closing = true;
  end_if_idle(flag);
  unlock()
}
