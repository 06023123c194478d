//! The threads on which plain handlers run.
//!
//! Work waits in lanes, which take turns. A lane gets another thread only while it has fewer than are left,
//! so one flood takes at most half of them, a second a quarter, and a newcomer finds one free.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::sync::{contain, lock, spawn};

const MAX_THREADS: usize = 512;

/// How long a thread outlasts its last work.
const IDLE: Duration = Duration::from_secs(10);

/// Work for a thread. Its drop must tell whoever waits for it.
pub(crate) trait Chore: Send {
    fn run(self: Box<Self>);

    fn is_wanted(&self) -> bool;
}

#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    summons: Condvar,
}

#[derive(Default)]
struct State {
    lanes: HashMap<u64, Lane>,
    /// The lanes in which work waits, in the order of their turns.
    turns: VecDeque<u64>,
    running: usize,
    idle: usize,
    /// Whether a thread is on its way. It summons the next, so a burst of quick work needs few.
    is_summoned: bool,
}

#[derive(Default)]
struct Lane {
    waiting: VecDeque<Box<dyn Chore>>,
    running: usize,
}

impl Pool {
    pub(crate) fn submit(self: &Arc<Self>, key: u64, chore: Box<dyn Chore>) {
        let mut guard = lock(&self.state);
        let state = &mut *guard;
        let waiting = &mut state.lanes.entry(key).or_default().waiting;
        if waiting.is_empty() {
            state.turns.push_back(key);
        }
        // What was cancelled is cleared out before the queue grows, or it could pile up behind slow work.
        let mut unwanted = VecDeque::new();
        if waiting.len() == waiting.capacity() {
            (*waiting, unwanted) = waiting.drain(..).partition(|chore| chore.is_wanted());
            waiting.reserve(waiting.len());
        }
        waiting.push_back(chore);
        self.summon(guard);
        drop(unwanted);
    }

    fn summon(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        if state.is_summoned || state.next_turn().is_none() {
            return;
        }
        state.is_summoned = true;
        let has_idle = state.idle > 0;
        drop(state);
        let pool = self.clone();
        if has_idle {
            self.summons.notify_one();
        } else if spawn("mcp-sansio-handler", move || pool.work()).is_err() {
            let mut state = lock(&self.state);
            state.is_summoned = false;
            // With no thread to come back for it, the work would wait for ever.
            let stranded = (state.running + state.idle == 0).then(|| std::mem::take(&mut *state));
            drop(state);
            drop(stranded);
        }
    }

    fn work(self: Arc<Self>) {
        let mut state = lock(&self.state);
        loop {
            state.is_summoned = false;
            while let Some((key, chore)) = state.take() {
                self.summon(state);
                contain(|| chore.run());
                state = lock(&self.state);
                state.finish(key);
            }
            state.idle += 1;
            let waited = self.summons.wait_timeout(state, IDLE);
            let (guard, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            state = guard;
            state.idle -= 1;
            if wait.timed_out() && !state.is_summoned {
                return;
            }
        }
    }
}

impl State {
    fn next_turn(&self) -> Option<usize> {
        let free = MAX_THREADS - self.running;
        self.turns.iter().take_while(|_| free > 0).position(|key| self.lanes[key].running < free)
    }

    fn take(&mut self) -> Option<(u64, Box<dyn Chore>)> {
        let key = self.turns.remove(self.next_turn()?)?;
        let lane = self.lanes.get_mut(&key)?;
        let chore = lane.waiting.pop_front()?;
        self.turns.extend((!lane.waiting.is_empty()).then_some(key));
        lane.running += 1;
        self.running += 1;
        Some((key, chore))
    }

    fn finish(&mut self, key: u64) {
        self.running -= 1;
        let Some(lane) = self.lanes.get_mut(&key) else { return };
        lane.running -= 1;
        if lane.running == 0 && lane.waiting.is_empty() {
            self.lanes.remove(&key);
        }
    }
}
