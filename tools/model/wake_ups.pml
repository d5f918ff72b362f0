/* Sleeping and waking in core/executor/executor.cc and scheduler.cc, for Spin.
 *
 * Each statement is one sequentially consistent access, or one stretch under a
 * lock. A producer adds two tasks, and the second to start adds a third to its
 * worker's own queue. All three wait for each other, so each must get one of the
 * three workers. The producer then waits for the pool to be idle, or does not,
 * and closes it. A lost wake-up shows as a deadlock, and an early "idle" as a
 * failed assertion.
 *
 * Defining DROP as 1 to 7 leaves out one rule, and must give an error.
 */

#define WORKERS 3
#define NOBODY WORKERS

/* The shared queue. One producer fills its slots in order. */
byte head, tail, filled;
/* The one worker's queue that is ever used. */
byte nested;
bool is_listed = true, in_set = true, queue_locked;

byte searching, asleep;  /* One word in the code. */
bool is_asleep[WORKERS];
byte stands_by = NOBODY;
byte started, finished;
bool has_waiter, told_idle, is_closing, has_ended;

/* As if there were one CPU. */
#define CPUS_ARE_BUSY (searching + asleep < WORKERS)
#define NEEDS_WAKING (searching == 0 && asleep > 0 && !(stands_by != NOBODY && CPUS_ARE_BUSY))
#define NONE_IS_BUSY (searching + asleep == WORKERS)

inline rouse(worker) {
  is_asleep[worker] = false;
  asleep--;
  searching++;
  stands_by = (stands_by == worker -> NOBODY : stands_by)
}

inline fall_asleep() { searching--; asleep++; is_asleep[_pid] = true }

inline get_up() {
  atomic {
    if
    :: is_asleep[_pid] -> rouse(_pid)
    :: else
    fi
  }
}

inline wake_all() {
  atomic {
    do
    :: is_asleep[0] -> rouse(0)
    :: !is_asleep[0] && is_asleep[1] -> rouse(1)
    :: !is_asleep[0] && !is_asleep[1] && is_asleep[2] -> rouse(2)
    :: else -> break
    od
  }
}

inline wake() {
  atomic {
    if
    :: NEEDS_WAKING && is_asleep[0] -> rouse(0)
    :: NEEDS_WAKING && !is_asleep[0] && is_asleep[1] -> rouse(1)
    :: NEEDS_WAKING && !is_asleep[0] && !is_asleep[1] -> rouse(2)
    :: else
    fi
  }
}

inline has_work(result) {
  result = head != tail;
  result = result || in_set;
  result = result || has_ended
}

inline is_idle(result) {
  result = head == tail;
  result = result && NONE_IS_BUSY
}

inline end_if_idle() {
  is_idle(flag);
  if
  :: flag ->
    has_ended = true;
    wake_all()
  :: else
  fi;
  flag = false
}

inline try_next() {
  atomic {
    flag = head < filled;
    head = head + flag
  };
  if
  :: !flag && in_set ->
    atomic {
      !queue_locked;
      flag = nested > 0;
      nested = 0;
      queue_locked = true
    };
    if
    :: is_listed ->
      is_listed = false;
      if
      :: nested > 0 && DROP != 5 -> is_listed = true
      :: else -> in_set = false
      fi
    :: else
    fi;
    queue_locked = false
  :: else
  fi
}

inline run_task() {
  atomic { started++; flag = started == 2 };
  if
  :: flag ->
    nested++;
    if
    :: !is_listed -> atomic { !queue_locked -> in_set = true; is_listed = true }
    :: else
    fi;
    if
    :: DROP != 6 -> wake()
    :: else
    fi
  :: else
  fi;
  atomic { started == 3 -> finished++; flag = false }
}

active [WORKERS] proctype Worker() {
  bool flag;
busy:
  try_next();
  if
  :: flag -> run_task(); goto busy
  :: else
  fi;

await_work:
  if
  :: has_ended -> goto done
  :: else
  fi;
  atomic { searching++; flag = NONE_IS_BUSY };
  if
  :: flag ->
    if
    :: has_waiter && DROP != 4 -> told_idle = true
    :: else
    fi;
    if
    :: is_closing -> end_if_idle()
    :: else
    fi
  :: else
  fi;
  /* A spin may see work, or give up before there is any, or be left out. */
  if
  :: head < filled || in_set
  :: true ->
    atomic { fall_asleep() };
    has_work(flag);
    if
    :: flag && DROP != 2 -> get_up()
    :: else -> !is_asleep[_pid]
    fi
  fi;
  /* Tasks may seem short at any time. */
  if
  :: CPUS_ARE_BUSY && !has_ended ->
    atomic {
      fall_asleep();
      flag = stands_by == NOBODY;
      stands_by = (flag -> _pid : stands_by)
    };
    if
    :: flag -> get_up()
    :: else -> !is_asleep[_pid]
    fi
  :: true
  fi;
  atomic { searching--; flag = false };
  try_next();
  if
  :: !flag -> goto await_work
  :: else
  fi;
  has_work(flag);
  if
  :: flag && DROP != 3 -> wake()
  :: else
  fi;
  run_task();
  goto busy;

done:
  if
  :: DROP != 7 -> wake_all()
  :: else
  fi;
  assert(finished == 3)
}

/* It looks for sleepers before it fills the slot, and wakes one afterwards. */
inline add() {
  tail++;
  flag = NEEDS_WAKING;
  filled++;
  if
  :: flag && DROP != 1 -> wake()
  :: else
  fi;
  flag = false
}

active proctype Producer() {
  bool flag;
  add();
  add();
  if
  :: true ->
    has_waiter = true;
    do
    :: told_idle = false;
      is_idle(flag);
      if
      :: flag -> break
      :: else -> told_idle
      fi
    od;
    has_waiter = false;
    assert(finished == 3)
  :: true  /* The destructor does not wait first. */
  fi;
  is_closing = true;
  end_if_idle()
}
